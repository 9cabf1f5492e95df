"""Counts the different arms that have been tried against a study's baseline."""

from collections.abc import Iterator
from contextlib import suppress

from sealrun.errors import EvidenceError
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.reuse import Variant
from sealrun.evidence.run_evidence import Evidence
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.supervisor.reuse.chain_inputs import ChainInputs


def variants_tried(
    catalog: Catalog, ours: ChainInputs, theirs: ChainInputs, source: Evidence
) -> tuple[Variant, ...]:
    """Those of this freeze, of the source with all that it counted, and of the store's runs and trials.

    The store is searched because ten variants that each reuse the first bundle do not name one another.
    """
    baseline = ours.study.manifest.baseline_arm
    chains = [chain for chain in ours.study.chains if chain.arm == baseline]
    freezes = {
        each.study.digest: each
        for each in (*_stored(catalog, {ours.study.manifest.name, source.run.study}), theirs, ours)
        if any(not ours.differences(each, chain) for chain in chains)
    }
    found: list[Variant] = []
    seen: list[object] = []
    if source.run.reuse and theirs.study.digest in freezes and theirs.study.manifest.baseline_arm == baseline:
        # Their freezes may be in another store. Then they cannot be compared, and count as different.
        found += source.run.reuse.variants
        seen += map(theirs.variant, theirs.study.manifest.arms.keys() - {baseline})
        known = ((freezes[each.freeze], each.arm) for each in found if each.freeze in freezes)
        seen += (inputs.variant(arm) for inputs, arm in known if arm in inputs.study.manifest.arms)
    for digest, each in freezes.items():
        for arm in (arm for arm in each.study.manifest.arms if arm != baseline):
            if (variant := each.variant(arm)) not in seen:
                seen.append(variant)
                found.append(Variant(freeze=digest, arm=arm))
    return tuple(found)


def _stored(catalog: Catalog, names: set[str]) -> Iterator[ChainInputs]:
    shelves = {name: catalog.study_objects(name) for name in names}
    for freeze, name in {run.freeze: run.study for run in catalog.runs() if run.study in names}.items():
        # Damage to an unrelated run does not stand in the way of this one.
        with suppress(EvidenceError):
            yield ChainInputs(FrozenStudy(freeze, shelves[name]))
