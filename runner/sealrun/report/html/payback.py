"""The chart and tables of cumulative replies, and of where an arm has earned back its setup."""

from collections.abc import Iterator
from typing import NamedTuple

from sealrun.report.content.text import number
from sealrun.report.html.axes import Axis, Tick
from sealrun.report.html.links import Cell, Content, Links, Table
from sealrun.scoring.document import Cumulative, Payback, Results

_MOST_LABELS = 6


class Point(NamedTuple):
    # In percent of the chart, from its left and its top.
    x: float
    y: float
    title: str
    href: str | None


class Line(NamedTuple):
    label: str
    # The arm's place in the study, which picks its colour and shape.
    series: int
    is_assumed: bool
    points: list[Point]


class Replies(NamedTuple):
    lines: list[Line]
    levels: list[Tick]
    steps: list[Tick]
    tables: list[Table]


def replies(document: Results, links: Links) -> Replies | None:
    if (payback := document.payback) is None:
        return None
    show = links.column("replies", {e.id: e.measures.get("replies") for e in links.episodes})
    behind = _Behind(payback, links, show)
    drawn = [
        (line, cost, is_assumed)
        for line in payback.cumulative
        if line.profile is None
        for cost, is_assumed in _starts(payback, line)
    ]
    axis = Axis([0, 1, *(cost + line.observed[-1] for line, cost, _ in drawn)], whole=True)
    names = ("start", *payback.tasks)
    across = [round(100 * step / len(payback.tasks), 2) for step in range(len(names))]
    lines = []
    for line, cost, is_assumed in drawn:
        basis = "assumed" if is_assumed else "observed"
        label = f"{line.arm}, {basis} setup of {cost:,}" if cost else line.arm
        points = [
            Point(
                across[step],
                round(100 - axis.place(cost + count), 2),
                f"{label}: {cost + count:,} at {names[step]}",
                behind.link(line, step, with_setup=not is_assumed),
            )
            for step, count in enumerate((0, *line.observed))
        ]
        lines.append(Line(label, list(document.arms).index(line.arm), is_assumed, points))
    every = -(-len(names) // _MOST_LABELS)
    return Replies(
        lines,
        [Tick(round(100 - tick.at, 2), tick.text) for tick in axis.ticks()],
        [Tick(across[step], names[step]) for step in range(0, len(names), every)],
        [_cumulative(payback, behind), *_recouped(payback, document.baseline, behind)],
    )


def _starts(payback: Payback, line: Cumulative) -> Iterator[tuple[int, bool]]:
    yield line.observed_setup or 0, False
    for found in payback.recouped:
        if (found.profile, found.arm, found.basis) == (None, line.arm, "assumed") and found.setup_replies:
            yield found.setup_replies, True


class _Behind(NamedTuple):
    payback: Payback
    links: Links
    show: str

    def link(self, line: Cumulative, tasks: int, with_setup: bool = False) -> str | None:
        """To the episodes of a line's first tasks."""
        wanted = self.payback.tasks[:tasks]
        names = (
            e.id
            for e in self.links.episodes
            if e.arm == line.arm
            and line.profile in (None, e.profile)
            and (with_setup if e.is_setup else e.task in wanted)
        )
        whose = f"arm {line.arm}" + (f", profile {line.profile}" if line.profile else "")
        return self.links.to(f"{whose}, " + (f"up to {wanted[-1]}" if wanted else "setup"), names, self.show)

    def both(self, profile: str | None, *arms: str) -> str | None:
        names = (e.id for e in self.links.episodes if e.arm in arms and profile in (None, e.profile))
        return self.links.to(
            " and ".join(arms) + (f" in profile {profile}" if profile else ""), names, self.show
        )


def _cumulative(payback: Payback, behind: _Behind) -> Table:
    lines = sorted(payback.cumulative, key=lambda line: line.profile is not None)
    if len({line.profile for line in lines}) == 2:
        lines = [line for line in lines if line.profile is None]
    has_setup = any(line.observed_setup is not None for line in lines)
    has_prior = any(line.assumed_prior is not None for line in lines)
    rows: list[list[Content]] = []
    for line in lines:
        gap = [Cell(f" {line.missing:,} missing", tone="doubt")] if line.missing else []
        row: list[Content] = [line.profile or "all, pooled", [line.arm, *gap]]
        row += [Cell(number(n), behind.link(line, step)) for step, n in enumerate(line.observed, 1)]
        if has_setup:
            row.append(Cell(number(line.observed_setup or 0), behind.link(line, 0, with_setup=True)))
        if has_prior:
            row.append(number(line.assumed_prior))
        rows.append(row)
    more = ["setup, observed"] * has_setup + ["earlier, assumed"] * has_prior
    return Table("Replies up to and including each task", ["profile", "arm", *payback.tasks, *more], rows, 2)


def _recouped(payback: Payback, baseline: str, behind: _Behind) -> Iterator[Table]:
    for arm in dict.fromkeys(found.arm for found in payback.recouped):
        rows: dict[str | None, dict[str, Cell]] = {None: {}}
        for found in (found for found in payback.recouped if found.arm == arm):
            cost = "as observed" if found.basis == "observed" else f"if it cost {found.assumed_per_chain}"
            href = behind.both(found.profile, baseline, arm)
            cell = Cell(found.task or found.outcome, href, "" if found.task else "quiet")
            rows.setdefault(found.profile, {})[cost] = cell
        yield Table(
            f"The task at which {arm} has saved, against {baseline}, the replies of one chain's setup",
            ["profile", *rows[None]],
            [[profile or "all, pooled", *cells.values()] for profile, cells in rows.items()],
            1 + len(rows[None]),
        )
