"""The geometry of the chart of cumulative replies."""

from typing import NamedTuple

from sealrun.report.content.charts import pooled_curves
from sealrun.report.content.tables.model import Behind
from sealrun.report.content.tables.payback import points
from sealrun.report.html.axes import Axis, Tick
from sealrun.scoring.document import Payback, Results

_MOST_LABELS = 6


class Point(NamedTuple):
    """One point of a line in the chart of replies."""

    # In percent of the chart, from its left and its top.
    x: float
    y: float
    title: str
    behind: Behind | None


class Line(NamedTuple):
    """One arm's cumulative replies."""

    label: str
    # The arm's place in the study, which picks its colour and shape.
    series: int
    is_assumed: bool
    points: list[Point]


class RepliesChart(NamedTuple):
    """The chart of cumulative replies, ready to draw."""

    lines: list[Line]
    levels: list[Tick]
    steps: list[Tick]


def replies_chart(document: Results, payback: Payback) -> RepliesChart:
    curves = list(pooled_curves(payback))
    axis = Axis([0, 1, *(curve.totals[-1] for curve in curves)], whole=True)
    names = ("start", *payback.tasks)
    steps = [Tick(round(100 * step / len(payback.tasks), 2), name) for step, name in enumerate(names)]
    lines = []
    for curve in curves:
        arm, basis = curve.line.arm, "assumed" if curve.is_assumed else "observed"
        label = f"{arm}, {basis} setup of {curve.setup:,}" if curve.setup else arm
        # An error adds no replies, so without this its arm would look the better for it.
        label += f" ({curve.line.missing:,} missing)" if curve.line.missing else ""
        drawn = [
            Point(step.at, round(100 - axis.place(n), 2), f"{label}: {cell.text} at {step.text}", cell.behind)
            for step, n, cell in zip(steps, curve.totals, points(document, payback, curve), strict=True)
        ]
        lines.append(Line(label, list(document.arms).index(arm), curve.is_assumed, drawn))
    levels = [Tick(round(100 - tick.at, 2), tick.text) for tick in axis.ticks()]
    return RepliesChart(lines, levels, steps[:: -(-len(steps) // _MOST_LABELS)])
