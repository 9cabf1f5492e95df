"""What a bundle may leave out. Were it free to choose, it could hide whatever contradicts its scores."""

from collections.abc import Iterator

from sealrun.base.records import WITHHELD, Digest
from sealrun.evidence.journals.review_entries import Opened
from sealrun.evidence.run_evidence import Evidence
from sealrun.store.snapshots import trees
from sealrun.study.frozen.frozen_study import FrozenStudy


def may_withhold(evidence: Evidence) -> set[Digest]:
    """The objects that this bundle may leave out. Only a published one has any."""
    bundle, publication = evidence.bundle, evidence.publication
    if bundle is None or publication is None:
        return set()
    return {WITHHELD, publication.recipe, *filter(None, [bundle.parent]), *private_objects(evidence.study)}


def withholding_problems(evidence: Evidence) -> Iterator[str]:
    """Each object or review that the bundle leaves out and may not."""
    if evidence.bundle is None:
        return
    for digest in sorted(set(evidence.bundle.withheld) - may_withhold(evidence)):
        yield f"withheld: {digest} is left out, and is not a private input of a published bundle"
    if publication := evidence.publication:
        events = (event for journal in evidence.reviews() for event in journal.events)
        kept = {event.of for event in events if isinstance(event, Opened)}
        is_private = any(map(evidence.study.is_private, evidence.study.chains))
        if publication.reviews_withheld and not is_private:
            yield "withheld: reviews are left out, though no chain was given private inputs"
        if not publication.reviews_withheld:
            for digest in sorted(publication.judged.keys() - kept):
                yield f"withheld: a review of {digest} is missing"


def private_objects(study: FrozenStudy) -> set[Digest]:
    """The commitments to private inputs, and what the freeze made from those inputs."""
    manifest, freeze, found = study.manifest, study.freeze, set(study.commitments)
    scripts = {provider.script for provider in manifest.providers.values()}
    if (set(manifest.private) & {*study.inputs.files, *study.inputs.folders}) - scripts:
        made = (d for e in freeze.environments.values() for d in (e.snapshot, e.home, e.stdout, e.stderr))
        found.update(filter(None, (*made, freeze.repositories)))
    homes = (arm for arm, actor in study.actors.items() if actor.home in manifest.private)
    return found | {freeze.launches[arm].home for arm in homes} - {trees.EMPTY}
