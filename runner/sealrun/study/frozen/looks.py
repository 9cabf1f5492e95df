"""The planned looks at a run's results: after which blocks each comes, and at what level it tests."""

import math
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from sealrun.base.records import Record
from sealrun.study.manifest.analysis import cluster_namer
from sealrun.study.manifest.root import Manifest
from sealrun.study.measures import planned_measures

if TYPE_CHECKING:
    from sealrun.study.frozen.schedule import Block

LEVEL = 0.05
# The early looks share the rest of it.
LAST_LEVEL = 0.04


class Look(Record):
    """One reading of the results, after the first `blocks` of the schedule."""

    number: int
    blocks: int
    # Its part of the study's clusters, or with the scope `these_tasks`, of its blocks.
    share: float
    level: float


def obstacle_to_looks(manifest: Manifest) -> str | None:
    """Why the study can take no early look, and so runs to its end."""
    plan = manifest.analysis
    needed = [plan.primary, *(plan.decision.guards if plan.decision else ())]
    reasons = {
        "there is only one arm": len(manifest.arms) < 2,
        "an exploratory study tests nothing": plan.exploratory,
        "a review's scores come only after the run": any(name.startswith("review:") for name in needed),
        "no task is judged during the run": plan.primary not in planned_measures(manifest),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def takes_looks(manifest: Manifest) -> bool:
    return manifest.analysis.looks > 1 and not obstacle_to_looks(manifest)


def planned_looks(manifest: Manifest, schedule: Sequence["Block"]) -> list[Look]:
    """In order. The last is at the end of the schedule, and in most studies it is the only one."""
    count, cluster_of = manifest.analysis.looks, cluster_namer(manifest)
    if not takes_looks(manifest):
        return [Look(number=1, blocks=len(schedule), share=1, level=LEVEL)]
    ends: Sequence[int] = range(1, len(schedule) + 1)
    if manifest.analysis.scope == "general":
        names = (cluster_of(c.profile, c.tasks[0], c.repetition) for b in schedule for c in b.chains[:1])
        ends = list(accumulate(len(list(blocks)) for _, blocks in groupby(names)))
    # In a small study, several looks can fall on the same cluster.
    sizes = sorted({math.ceil(k * len(ends) / count) for k in range(1, count + 1)})
    early = round((LEVEL - LAST_LEVEL) / (count - 1), 12)
    last = LAST_LEVEL if len(sizes) > 1 else LEVEL
    return [
        Look(
            number=n, blocks=ends[size - 1], share=size / len(ends), level=early if size < len(ends) else last
        )
        for n, size in enumerate(sizes, 1)
    ]
