"""Two runs side by side: their freezes, their models, their effects and each task's outcome."""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.analysis.records import Comparison
from sealrun.base.records import Digest, Record
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.amendment import rows_of
from sealrun.report.content.answer import amount, corrected_p, interval, p_value
from sealrun.report.content.presented import Presented, present
from sealrun.report.content.text import SCRIPTED, counted, plain
from sealrun.report.terminal.results import MOST_ROWS
from sealrun.report.terminal.tables import table
from sealrun.study.frozen.amendments import Difference, compare_freezes


class Side(Record):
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
    passed: int = 0
    failed: int = 0
    # Answered, in error or pending.
    unscored: int = 0


class TaskAgreement(Record):
    task: str
    arm: str
    first: Outcomes
    second: Outcomes
    # Episodes with the same id that both runs scored, and how many of them ended alike.
    compared: int
    agreed: int


class TwoRuns(Record):
    first: Side
    second: Side
    differences: tuple[Difference, ...]
    # Private inputs of two freezes, which each salts afresh.
    not_compared: tuple[str, ...]
    tasks: tuple[TaskAgreement, ...]
    compared: int
    agreed: int


def two_runs(first: Evidence, second: Evidence) -> TwoRuns:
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
    for (task, arm), (first, second) in sorted(statuses.items()):
        both = [name for name in first if {first[name], second.get(name)} <= {"passed", "failed"}]
        yield TaskAgreement(
            task=task,
            arm=arm,
            first=_outcomes(list(first.values())),
            second=_outcomes(list(second.values())),
            compared=len(both),
            agreed=sum(first[name] == second[name] for name in both),
        )


def _outcomes(statuses: list[str]) -> Outcomes:
    passed, failed = statuses.count("passed"), statuses.count("failed")
    return Outcomes(passed=passed, failed=failed, unscored=len(statuses) - passed - failed)


def show_two_runs(found: TwoRuns) -> Iterator[RenderableType]:
    sides = {"first": found.first, "second": found.second}
    for name, side in sides.items():
        yield plain(f"The {name} is run {side.run} of {side.study}.", "bold")
        yield plain(side.answer)
    yield from _freezes(found)
    arms = dict.fromkeys([*found.first.models, *found.second.models])
    if any(any(side.models.values()) for side in sides.values()):
        rows = [[arm, *(_models(side.models.get(arm)) for side in sides.values())] for arm in arms]
        yield table(["arm", *sides], rows, labels=3, title="Models that answered")
    effects = [{(c.label, c.arm, c.baseline): c for c in side.comparisons} for side in sides.values()]
    if keys := list(effects[0] | effects[1]):
        rows = [
            [key[0], f"{key[1]} - {key[2]}", *(_effect(each.get(key)) for each in effects)] for key in keys
        ]
        yield table(["measure", "arms", *sides], rows[:MOST_ROWS], labels=4, title="Effects")
    yield from _agreement(found)
    if found.first.scripted or found.second.scripted:
        which = " and ".join(name for name, side in sides.items() if side.scripted)
        yield plain(f"In the {which}: {SCRIPTED}", "bold yellow")


def _freezes(found: TwoRuns) -> Iterator[RenderableType]:
    rows = rows_of(found.differences)
    if rows:
        yield table(["what", "first", "second"], rows[:MOST_ROWS], labels=3, title="How the freezes differ")
    else:
        same = found.first.freeze == found.second.freeze
        yield plain("Both ran the same freeze." if same else "Their manifests, inputs and pins are the same.")
    if len(rows) > MOST_ROWS:
        yield plain(f"--json lists all {len(rows):,} differences.")
    if found.not_compared:
        yield plain(f"Private, so not compared: {', '.join(found.not_compared)}")


def _agreement(found: TwoRuns) -> Iterator[RenderableType]:
    if not found.compared:
        yield plain("No episode passed or failed in both runs, so there is no agreement to count.")
        return
    rows = [
        [each.task, each.arm, _passed(each.first), _passed(each.second), f"{each.agreed} of {each.compared}"]
        for each in sorted(found.tasks, key=lambda each: each.agreed - each.compared)
    ]
    headers = ["task", "arm", "passed in first", "passed in second", "ended alike"]
    yield table(headers, rows[:MOST_ROWS], labels=2, title="Agreement by task, the least first")
    yield plain(
        f"{found.agreed:,} of {counted(found.compared, 'episode')} that both runs scored ended alike."
    )


def _passed(outcomes: Outcomes) -> str:
    scored = outcomes.passed + outcomes.failed
    unscored = f" ({outcomes.unscored} unscored)" if outcomes.unscored else ""
    return f"{outcomes.passed} of {scored}{unscored}" if scored or unscored else "not run"


def _models(calls: dict[str, int] | None) -> str:
    if calls is None:
        return "no such arm"
    return ", ".join(f"{model} ({counted(count, 'call')})" for model, count in calls.items()) or "unknown"


def _effect(comparison: Comparison | None) -> str:
    if comparison is None:
        return "not measured"
    p, name = corrected_p(comparison), "p" if corrected_p(comparison) == comparison.p else "Holm's p"
    notes = [comparison.primary and "primary", interval(comparison), p is not None and f"{name} {p_value(p)}"]
    stated = "; ".join(note for note in notes if note)
    return amount(comparison.difference, comparison.is_share, signed=True) + (
        f" ({stated})" if stated else ""
    )
