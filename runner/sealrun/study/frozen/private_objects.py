"""Which frozen objects a publication leaves out."""

from sealrun.base.records import Digest
from sealrun.store.snapshots import trees
from sealrun.study.frozen.frozen_study import FrozenStudy


def private_objects(study: FrozenStudy) -> set[Digest]:
    """The commitments to private inputs, and what the freeze made from those inputs."""
    manifest, freeze, found = study.manifest, study.freeze, set(study.commitments)
    scripts = {provider.script for provider in manifest.providers.values()}
    if (set(manifest.private) & {*study.inputs.files, *study.inputs.folders}) - scripts:
        made = (d for each in freeze.environments.values() for d in (each.snapshot, each.stdout, each.stderr))
        found.update(filter(None, (*made, freeze.repositories)))
    homes = (arm for arm, actor in study.actors.items() if actor.home in manifest.private)
    return found | {freeze.launches[arm].home for arm in homes} - {trees.EMPTY}
