"""Tables of what the scripted user measured: fit, replies and payback."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.report.content.text import total
from sealrun.report.terminal.drawing import plain, table
from sealrun.scoring.document import Cumulative, Payback, Results, Tally

_LABELS = {
    "zero_reply_fit": "zero-reply fit",
    "first_submission_fit": "first-submission fit",
    "final_fit": "final fit",
    "replies": "replies",
    "clarifications": "  clarifications",
    "preference_corrections": "  preference corrections",
    "format_corrections": "  format corrections",
    "check_corrections": "  check corrections",
    "unsent_replies": "unsent replies",
    "units": "units",
    "repeated_units_from_prior": "  repeating the earlier conversation",
    "repeated_units_in_chain": "  repeating the same chain",
}


def show_measures(tallies: dict[str, Tally]) -> Iterator[RenderableType]:
    found = dict.fromkeys(name for tally in tallies.values() for name in tally.measures)
    names = [name for name in _LABELS if name in found] + [name for name in found if name not in _LABELS]
    rows = [
        [_LABELS.get(name, name), *(_measure(tally, name) for tally in tallies.values())] for name in names
    ]
    if rows:
        yield table(["totals", *tallies], rows, title="Measures")


def _measure(tally: Tally, name: str) -> str:
    return total(tally.measures[name], tally.measures_missing.get(name, 0)) if name in tally.measures else ""


def show_payback(document: Results) -> Iterator[RenderableType]:
    if document.payback is None:
        return
    payback, arms = document.payback, list(document.arms)
    groups: dict[str, dict[str, Cumulative]] = {}
    for line in payback.cumulative:
        groups.setdefault(line.profile or "all, pooled", {})[line.arm] = line
    rows = [[name, *(_by_task(lines[arm]) for arm in arms)] for name, lines in groups.items()]
    yield table(["profile", *arms], rows, title="Replies observed in each task")
    yield plain(f"Tasks: {' / '.join(payback.tasks)}")
    yield from _cumulative(payback)
    for arm in dict.fromkeys(line.arm for line in payback.recouped):
        cells: dict[str, list[str]] = {}
        for found in (found for found in payback.recouped if found.arm == arm):
            cost = "observed" if found.basis == "observed" else f"{found.assumed_per_chain} (assumed)"
            cells.setdefault(cost, []).append(found.task or found.outcome)
        title = f"Payback: where {arm} has saved its setup, against {document.baseline}"
        body = [[cost, *row] for cost, row in cells.items()]
        yield table(["setup replies a chain", *groups], body, labels=len(groups) + 1, title=title)


def _by_task(line: Cumulative) -> str:
    steps = (after - before for before, after in zip((0, *line.observed), line.observed, strict=False))
    return "/".join(map(str, steps)) + (f" ({line.missing} missing)" if line.missing else "")


def _cumulative(payback: Payback) -> Iterator[RenderableType]:
    rows = []
    pooled = [line for line in payback.cumulative if line.profile is None]
    for line in pooled:
        costs = {"none": 0} if line.observed_setup is None else {}
        for found in payback.recouped:
            if (found.profile, found.arm, found.basis) == (None, line.arm, "assumed") and found.setup_replies:
                costs[f"{found.setup_replies} (assumed)"] = found.setup_replies
        if line.observed_setup is not None:
            costs[f"{line.observed_setup} (observed)"] = line.observed_setup
        for label, cost in costs.items():
            with_prior = [] if line.assumed_prior is None else [line.observed[-1] + cost + line.assumed_prior]
            rows.append([line.arm, label, *(cost + count for count in line.observed), *with_prior])
    prior = (
        [f"with {pooled[0].assumed_prior} earlier (assumed)"] if pooled[0].assumed_prior is not None else []
    )
    yield table(["arm", "setup", *payback.tasks, *prior], rows, labels=2, title="Cumulative replies, pooled")
