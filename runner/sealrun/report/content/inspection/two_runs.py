"""Two runs side by side: their freezes, their models, their effects and each task's outcome."""

from collections import defaultdict
from collections.abc import Iterator

from sealrun.analysis.records import Comparison
from sealrun.base.records import Digest, Record
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.presented import Presented, present
from sealrun.study.frozen.amendments import Difference, compare_freezes


class Side(Record):
    """One of the two runs that `compare` sets side by side."""

    run: str
    study: str
    freeze: Digest
    bundle: Digest | None
    scripted: bool
    answer: str | None
    # By arm, the models that the provider said had answered, each with its number of calls.
    models: dict[str, dict[str, int]]
    comparisons: tuple[Comparison, ...]


class Outcomes(Record):
    """Episodes, counted by how they ended."""

    passed: int = 0
    failed: int = 0
    # Answered, in error, pending or skipped.
    unscored: int = 0


class TaskAgreement(Record):
    """How one task fared under one arm in two runs."""

    task: str
    arm: str
    first: Outcomes
    second: Outcomes
    # Episodes with the same id that both runs scored, and how many of them ended alike.
    compared: int
    agreed: int


class TwoRuns(Record):
    """How two runs differ in their freezes, their effects and each task's outcome."""

    first: Side
    second: Side
    differences: tuple[Difference, ...]
    # Private inputs of two freezes, which each salts afresh.
    not_compared: tuple[str, ...]
    tasks: tuple[TaskAgreement, ...]
    compared: int
    agreed: int


def two_runs(first: Evidence, second: Evidence) -> TwoRuns:
    """Score two runs and set them side by side."""
    one, other = present(first), present(second)
    tasks = tuple(_tasks(one, other))
    # A replication's own providers and models are what ran.
    freezes = (e.study.freeze.model_copy(update={"manifest": e.study.manifest}) for e in (first, second))
    private = {*first.study.manifest.private, *second.study.manifest.private}
    return TwoRuns(
        first=_side(one),
        second=_side(other),
        differences=compare_freezes(next(freezes), next(freezes)),
        not_compared=() if one.freeze == other.freeze else tuple(sorted(private)),
        tasks=tasks,
        compared=sum(task.compared for task in tasks),
        agreed=sum(task.agreed for task in tasks),
    )


def _side(document: Presented) -> Side:
    models: dict[str, dict[str, int]] = {arm: {} for arm in document.arms}
    for episode in document.everything():
        for model in (model for call in episode.calls for model in call.models):
            models[episode.arm][model] = models[episode.arm].get(model, 0) + 1
    shared = {name: getattr(document, name) for name in Side.model_fields if name != "models"}
    return Side(**shared, models=models)


def _tasks(one: Presented, other: Presented) -> Iterator[TaskAgreement]:
    statuses: dict[tuple[str, str], tuple[dict[str, str], ...]] = defaultdict(lambda: ({}, {}))
    for side, document in enumerate((one, other)):
        for episode in document.episodes:
            statuses[episode.task, episode.arm][side][episode.id] = episode.status
    copies = _copies(one, other)
    for (task, arm), (first, second) in sorted(statuses.items()):
        both = [name for name in first if {first[name], second.get(name)} <= {"passed", "failed"}]
        both = [name for name in both if name not in copies]
        yield TaskAgreement(
            task=task,
            arm=arm,
            first=_outcomes(list(first.values())),
            second=_outcomes(list(second.values())),
            compared=len(both),
            agreed=sum(first[name] == second[name] for name in both),
        )


def _copies(one: Presented, other: Presented) -> set[str]:
    """The episodes that reuse put in both runs. That one agrees with itself shows nothing."""
    ours, theirs = (
        {(e.id, *(call.seconds for call in e.calls)) for e in document.episodes} for document in (one, other)
    )
    reused = {e.id for document in (one, other) for e in document.episodes if e.reused_from}
    return {id for id, *_ in ours & theirs if id in reused}


def _outcomes(statuses: list[str]) -> Outcomes:
    passed, failed = statuses.count("passed"), statuses.count("failed")
    return Outcomes(passed=passed, failed=failed, unscored=len(statuses) - passed - failed)
