"""Decides which chains a new run reuses, and stores all that it will need of them."""

from collections.abc import Iterable, Mapping

from sealrun.errors import EvidenceError, InputError
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.closure import chain_objects
from sealrun.evidence.journals.entries import Started
from sealrun.evidence.reuse import SCORED, Reason, Reuse
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.chain import ChainState
from sealrun.scoring.results import sealed_episodes
from sealrun.store.objects.interface import as_file
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.reuse.chain_inputs import ChainInputs
from sealrun.supervisor.reuse.variants import variants_tried


def require_reusable(source: Evidence) -> None:
    """Raises InputError for a run that nothing may be taken from."""
    run = source.run.id
    if source.bundle is None:
        raise InputError(
            f"Run {run} is still open, and only a sealed run can be reused. "
            f"Continue it with `sealrun resume {run}`, or abandon it."
        )
    if source.run.trial is not None:
        raise InputError(f"Run {run} is a trial, which is no result of its study. Reuse a whole run.")
    if source.publication:
        raise InputError(
            f"{source.bundle_digest} is a published bundle, whose evidence is redacted. Reuse its original."
        )


def plan_reuse(catalog: Catalog, study: FrozenStudy, source: Evidence) -> Reuse:
    """Take every chain that has the same inputs and a score, whatever that score is. `source` has verified.

    The evidence goes on the study's shelf, so the run does not depend on the source from here on, and
    further variants share the one copy.
    """
    assert source.bundle_digest is not None
    ours, theirs = ChainInputs(study), ChainInputs(source.study)
    statuses = {id: episode.status for id, episode in sealed_episodes(source).items()}
    not_reused: dict[str, tuple[Reason, ...]] = {}
    for chain in study.chains:
        planned = (statuses.get(each.id) for each in study.assignments(chain))
        if reasons := ours.differences(theirs, chain) or _lacks_score(planned):
            not_reused[chain.id] = reasons
    taken = [chain for chain in study.chains if chain.id not in not_reused]
    _store(catalog, study, source, taken)
    stored = FrozenStudy(study.digest, catalog.study_objects(study.manifest.name))
    for chain in taken:
        _require_same_course(stored, source, chain, statuses)
    started = (event for start in source.starts() for event in start.events if isinstance(event, Started))
    emulated = {name for event in started for name in event.emulated}
    emulated.update(source.run.reuse.emulated if source.run.reuse else ())
    return Reuse(
        bundle=source.bundle_digest,
        run=source.run.id,
        chains={chain.id: len(source.journal(chain).lines) for chain in taken},
        not_reused=not_reused,
        variants=variants_tried(catalog, ours, theirs, source),
        emulated=tuple(sorted(emulated)) if taken else (),
    )


def _lacks_score(statuses: Iterable[str | None]) -> tuple[Reason, ...]:
    unscored = set(statuses).difference(SCORED)
    return ("errored",) if "error" in unscored else ("unfinished",) if unscored else ()


def _store(catalog: Catalog, study: FrozenStudy, source: Evidence, chains: list[Chain]) -> None:
    shelf = catalog.study_objects(study.manifest.name)
    with shelf.batch() as batch:
        previous = None
        for digest in shelf.missing(chain_objects(source, chains)):
            previous = batch.put_file(as_file(source.objects.stream(digest)), like=previous)


def _require_same_course(
    study: FrozenStudy, source: Evidence, chain: Chain, statuses: Mapping[str, str]
) -> None:
    """Follow the journal under the new freeze now, since a run that could not would never be sealed."""
    state = ChainState(study, chain, source.journal(chain).events)
    if changed := [each.id for each in state.episodes if each.outcome.status != statuses[each.id]]:
        raise EvidenceError(f"{changed[0]} would be scored otherwise in this study. Run it without --reuse.")
