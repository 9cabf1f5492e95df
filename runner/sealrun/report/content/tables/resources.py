"""What the arms used, in all and by phase, and what a trial suggests that the whole study would use."""

from collections.abc import Callable, Iterator
from functools import partial

from sealrun.base.wording import counted
from sealrun.evidence.capture import Usage
from sealrun.report.content.tables.arms import Group, groups
from sealrun.report.content.tables.model import Behind, Cell, Content, Matching, Row, Table, Values
from sealrun.report.content.text import number, total
from sealrun.scoring.document import Declared, Phase, Projection, Resources, Results

CALLS = Values("calls", lambda episode: len(episode.calls))
TRAFFIC = ("requests (failed)", "tokens in / out", "cached", "cache reported", "seconds", "bytes out / in")


def totals(document: Results) -> Iterator[Table]:
    found = groups(document)
    tallies = [group.tally for group in found]
    fields = {"process seconds": "seconds"}
    if any(t.native_seconds is not None or t.native_seconds_missing for t in tallies):
        fields["native seconds"] = "native_seconds"
    if any(t.requests or t.usage_missing for t in tallies):
        fields |= {
            "requests": "requests",
            "request bytes": "request_bytes",
            "response bytes": "response_bytes",
            "input tokens": "usage.input",
            "cached input tokens": "usage.cached_input",
            "output tokens": "usage.output",
            f"cost in {document.currency}": "cost",
        }
    if any(t.usage_disagreements or t.native_usage_missing for t in tallies):
        fields |= {
            "input tokens by the CLI's count": "native_usage.input",
            "output tokens by the CLI's count": "native_usage.output",
            "calls whose counts disagree": "usage_disagreements",
        }
    rows: list[Row] = [["calls", *(Cell(number(g.tally.calls), g.behind(CALLS)) for g in found)]]
    rows += [_total(label, field, found) for label, field in fields.items()]
    if any(t.retried for t in tallies):
        rows.append(["requests retried by the gateway", *(number(t.retried) for t in tallies)])
    yield Table("Resources", ["totals", *(group.title for group in found)], rows)


def phases(document: Results) -> Iterator[Table]:
    rows: list[Row] = [
        [arm, name, *traffic(phase, partial(_in_phase, arm, name))]
        for arm, found in document.phases.items()
        for name, phase in found.items()
    ]
    rows += [["(before)", "diagnostic", *traffic(d.traffic)] for d in document.diagnostics if d.traffic]
    yield Table(
        "By phase, setup included",
        ["arm", "phase", *TRAFFIC, document.currency],
        rows if any(row[1] != rows[0][1] for row in rows) else [],
        labels=2,
        notes=list(map(_diagnostic, document.diagnostics)),
        details=["cached"],
    )


def traffic(phase: Phase, behind: Callable[[str], Behind | None] = lambda _: None) -> list[Content]:
    """The cells under TRAFFIC, and then the cost. `behind` gives the episodes behind a field of `phase`."""

    def cell(field: str) -> Cell:
        return _figure(phase, field, behind(field))

    return [
        [cell("requests"), " (", cell("failures"), ")"],
        [cell("usage.input"), " / ", cell("usage.output")],
        cell("usage.cached_input"),
        f"{phase.cached_reported:,} of {phase.requests:,}",
        cell("seconds"),
        [cell("request_bytes"), " / ", cell("response_bytes")],
        cell("cost"),
    ]


def estimate(document: Results) -> Iterator[Table]:
    if found := document.estimate:
        rows = [
            ["input tokens", *_projected(found.input_tokens, 1, 0)],
            ["output tokens", *_projected(found.output_tokens, 1, 0)],
            [f"cost in {document.currency}", *_projected(found.cost, 1, 2)],
            [
                f"minutes, {found.concurrency} at a time",
                *_projected(found.seconds, 60 * found.concurrency, 1),
            ],
        ]
        title = f"Estimate for all {counted(found.planned_blocks, 'block')}, from {found.blocks}"
        note = Cell(
            "This is a trial: a diagnostic run of a subset, and no result of the study.", tone="doubt"
        )
        yield Table(title, ["", "expected", "all like the least", "all like the most"], rows, notes=[note])


def _value(used: Resources | Phase | None, field: str) -> float | None:
    """`field` is a field's name, or a path such as `usage.input`."""
    name, _, part = field.partition(".")
    found = getattr(used, name, None)
    return getattr(found, part) if found and part else found


def _figure(used: Resources | Phase, field: str, behind: Behind | None) -> Cell:
    # A total that can lack parts has a field beside it that counts them.
    value, missing = _value(used, field), getattr(used, f"{field.partition('.')[0]}_missing", 0)
    if value is None:
        # With no price every cost is missing, which a count would only repeat.
        return Cell(total(None, 0 if field == "cost" else missing), tone="quiet")
    return Cell(total(value, missing), behind)


def _total(label: str, field: str, found: list[Group]) -> Row:
    show = Values(label, lambda episode: _value(episode, field))
    return [label, *(_figure(group.tally, field, group.behind(show)) for group in found)]


def _in_phase(arm: str, name: str, field: str) -> Behind:
    label = field.removeprefix("usage.").replace("_", " ") + " tokens" * field.startswith("usage.")
    show = Values(f"{label} in phase {name}", lambda episode: _value(episode.phases.get(name), field))
    return Matching("all", arm, show=show)


def _diagnostic(each: Declared) -> str:
    usage, source = (
        each.usage or Usage(),
        f"bundle {each.bundle}" if each.bundle else "as the author declares",
    )
    return (
        f"Diagnostic before the freeze, counted in no arm: {each.note} Calls: {number(each.calls)}; "
        f"tokens in / out: {number(usage.input)} / {number(usage.output)} ({source})."
    )


def _projected(projection: Projection | None, unit: float, digits: int) -> list[str]:
    if projection is None:
        return ["unknown", "", ""]
    return [f"{value / unit:,.{digits}f}" for value in (projection.expected, projection.low, projection.high)]
