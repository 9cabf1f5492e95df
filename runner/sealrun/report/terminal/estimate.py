"""A trial's estimate, in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.report.content.text import counted
from sealrun.report.terminal.drawing import plain, table
from sealrun.scoring.document import Estimate, Projection


def show_estimate(estimate: Estimate, currency: str) -> Iterator[RenderableType]:
    yield plain("This is a trial: a diagnostic run of a subset, and no result of the study.", "bold yellow")
    rows = [
        ["input tokens", *_cells(estimate.input_tokens, 1, 0)],
        ["output tokens", *_cells(estimate.output_tokens, 1, 0)],
        [f"cost in {currency}", *_cells(estimate.cost, 1, 2)],
        [
            f"minutes, {estimate.concurrency} at a time",
            *_cells(estimate.seconds, 60 * estimate.concurrency, 1),
        ],
    ]
    title = f"Estimate for all {counted(estimate.planned_blocks, 'block')}, from {estimate.blocks}"
    yield table(["", "expected", "all like the least", "all like the most"], rows, title=title)


def _cells(projection: Projection | None, unit: float, digits: int) -> list[str]:
    if projection is None:
        return ["unknown", "", ""]
    return [f"{value / unit:,.{digits}f}" for value in (projection.expected, projection.low, projection.high)]
