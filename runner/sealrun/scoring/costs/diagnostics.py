"""The calls that a study declares from before its freeze. They count in no arm."""

from collections.abc import Iterator

from sealrun.base.records import decode
from sealrun.evidence.capture import Usage
from sealrun.scoring.costs.phases import add_phases
from sealrun.scoring.document import Declared, Results
from sealrun.study.frozen.frozen_study import FrozenStudy


def declared(study: FrozenStudy) -> Iterator[Declared]:
    for diagnostic in study.manifest.diagnostics:
        digest = study.freeze.diagnostics.get(diagnostic.run or "")
        if digest is None:
            usage = Usage(**dict(diagnostic.usage)) if diagnostic.usage else None
            yield Declared(
                note=diagnostic.note, bundle=None, calls=diagnostic.calls, usage=usage, traffic=None
            )
            continue
        found = decode(Results, study.objects.read(digest), f"The results of the diagnostic {diagnostic.run}")
        traffic = add_phases([phase for episode in found.everything() for phase in episode.phases.values()])
        calls = sum(len(episode.calls) for episode in found.everything())
        yield Declared(
            note=diagnostic.note, bundle=found.bundle, calls=calls, usage=traffic.usage, traffic=traffic
        )
