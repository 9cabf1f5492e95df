"""Two runs side by side, in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.analysis.records import Comparison
from sealrun.base.wording import counted
from sealrun.report.content.figures import amount, as_judged, corrected_p, interval, p_value
from sealrun.report.content.inspection.two_runs import Outcomes, TwoRuns
from sealrun.report.content.tables.changes import freeze_differences
from sealrun.report.content.text import SCRIPTED
from sealrun.report.terminal.drawing import MOST_ROWS, draw_table, plain, table


def show_two_runs(found: TwoRuns) -> Iterator[RenderableType]:
    """What `compare` prints: two runs' answers, freezes, models, effects and agreement."""
    sides = {"first": found.first, "second": found.second}
    for name, side in sides.items():
        yield plain(f"The {name} is run {side.run} of {side.study}.", "bold")
        yield plain(side.answer)
    if not found.differences:
        same = found.first.freeze == found.second.freeze
        yield plain("Both ran the same freeze." if same else "Their manifests, inputs and pins are the same.")
    yield from draw_table(freeze_differences(found.differences, found.not_compared, list(sides)))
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
    if not scored:
        return f"{outcomes.unscored} unscored" if outcomes.unscored else "not run"
    return f"{outcomes.passed} of {scored}" + (
        f" ({outcomes.unscored} unscored)" if outcomes.unscored else ""
    )


def _models(calls: dict[str, int] | None) -> str:
    if calls is None:
        return "no such arm"
    return ", ".join(f"{model} ({counted(count, 'call')})" for model, count in calls.items()) or "unknown"


def _effect(comparison: Comparison | None) -> str:
    if comparison is None:
        return "not measured"
    p, name = corrected_p(comparison), "p" if corrected_p(comparison) == comparison.p else "Holm's p"
    notes = [
        comparison.primary and "primary",
        interval(as_judged(comparison)),
        p is not None and f"{name} {p_value(p)}",
    ]
    stated = "; ".join(note for note in notes if note)
    return amount(comparison.difference, comparison.is_share, signed=True) + (
        f" ({stated})" if stated else ""
    )
