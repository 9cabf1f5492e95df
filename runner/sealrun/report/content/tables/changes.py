"""How a run relates to earlier ones: what it amends or replicates, and when it was started and paused."""

import json
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from sealrun.base.wording import counted
from sealrun.report.content.presented import Presented
from sealrun.report.content.tables.model import MOST_ROWS, Cell, Row, Table
from sealrun.study.frozen.amendments import Difference

_MOST_CHARACTERS = 200


def freeze_differences(
    differences: Sequence[Difference], private: Sequence[str], sides: Sequence[str] = ("before", "after")
) -> Table:
    """What differs between two freezes. `private` names the inputs that could not be compared."""
    rows = [(each.path, _value(each.before), _value(each.after)) for each in differences]
    notes = [f"Private, so not compared: {', '.join(private)}"] if private else []
    return Table("How the freezes differ", ["what", *sides], rows, 3, notes=notes, most_rows=MOST_ROWS)


def amendment(document: Presented) -> Iterator[Table]:
    if found := document.amends:
        yield Table(
            "Amendment", summary=["This amends ", Cell(found.freeze, tone="code"), f": {found.reason}"]
        )
        yield freeze_differences(found.differences, found.not_compared)


def replication(document: Presented) -> Iterator[Table]:
    if found := document.replication:
        bundle, count = Cell(found.bundle, tone="code"), counted(len(found.deviations), "deviation")
        yield Table(
            "Replication",
            summary=[f"This replicates run {found.run}, bundle ", bundle, f", with {count}."],
            notes=[f"deviation: {text}" for text in found.deviations],
        )


def lineage(document: Presented) -> Iterator[Table]:
    rows: list[Row] = [
        [f"{each.at:%F %T}", each.kind, each.detail, each.version, Cell(each.source[:19], tone="code")]
        for each in reversed(document.lineage)
    ]
    earlier = {
        "trials of this study": document.earlier_trials,
        "runs of the same inputs": document.earlier_runs,
    }
    yield Table(
        "Starts, pauses and recoveries, the latest first",
        ["when (UTC)", "what", "detail", "sealrun", "its source"],
        rows,
        labels=5,
        notes=[f"Earlier {what}: {', '.join(runs)}" for what, runs in earlier.items() if runs],
        details=["its source"],
        # A single start is not worth the terminal's room.
        most_rows=MOST_ROWS if len(rows) > 1 else 0,
    )


def _value(value: JsonValue) -> str:
    text = "none" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 3] + "..."
