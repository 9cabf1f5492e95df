"""The primary measure for each tag of the tasks."""

from collections.abc import Iterator

from sealrun.analysis.observations import Observed
from sealrun.analysis.pairing import mean
from sealrun.base.records import Record
from sealrun.scoring.document import Results
from sealrun.study.manifest.root import Manifest


class TagResult(Record):
    """One arm's mean over the episodes of the tasks with one tag. Nothing is tested."""

    tag: str
    arm: str
    measure: str
    is_share: bool
    mean: float | None
    # Those that have a value, and how many more lack one.
    episodes: tuple[str, ...]
    missing: int


def by_tag(manifest: Manifest, document: Results, primary: Observed | None) -> Iterator[TagResult]:
    """Nothing until the primary measure has values."""
    if primary is None or not primary.values:
        return
    measure = primary.measure
    for tag in sorted({tag for task in manifest.tasks for tag in task.tags}):
        tasks = {task.id for task in manifest.tasks if tag in task.tags} & measure.tasks
        tagged = [each for each in document.episodes if each.task in tasks and each.status != "skipped"]
        for arm in document.arms:
            ids = [each.id for each in tagged if each.arm == arm]
            values = {id: primary.values[id] for id in ids if id in primary.values}
            yield TagResult(
                tag=tag,
                arm=arm,
                measure=measure.name,
                is_share=measure.is_share,
                mean=mean(list(values.values())),
                episodes=tuple(values),
                missing=len(ids) - len(values),
            )
