"""How often each skill fired when it should, and when it should not."""

from collections.abc import Iterator

from sealrun.report.content.tables.model import MOST_ROWS, Cell, Episodes, Row, Table, count_of
from sealrun.report.content.triggers import Ending, episodes_by_ending
from sealrun.scoring.document import Results

TITLE = "When skills fired"
INTRODUCTION = "A skill fired if its body reached the model. One that was only listed did not."
# The columns for episodes that are in no rate, with what each means.
_APART: dict[Ending, tuple[str, str]] = {
    "unknown": ("unknown", "Unknown: it had not fired when the actor was cut short, or the record has gaps."),
    "error": ("error", "An error is no miss, and is in no rate."),
}


def rates(document: Results) -> Iterator[Table]:
    """A row for each skill, arm and expectation."""
    found = episodes_by_ending(document)
    apart = [ending for ending in _APART if any(endings[ending] for endings in found.values())]
    rows: list[Row] = []
    for (arm, skill, should_fire), endings in found.items():
        should = "should fire" if should_fire else "should not fire"
        where = f"in arm {arm}, where it {should}"
        lost = [count_of(f"{skill}: {each} {where}", endings[each], tone="doubt") for each in apart]
        rows.append(
            [Cell(skill, tone="code"), arm, should, _fired(skill, where, should_fire, endings), *lost]
        )
    headers = ["skill", "arm", "where it", "fired in", *(_APART[each][0] for each in apart)]
    yield Table(TITLE, headers, rows, 4, notes=[_APART[each][1] for each in apart], most_rows=MOST_ROWS)


def _fired(skill: str, where: str, should_fire: bool, endings: dict[Ending, list[str]]) -> list[str | Cell]:
    fired, missed, absent = endings["fired"], endings["not_fired"], endings["absent"]
    lacking = Episodes(f"{skill} was absent {where}", absent)
    if not (known := len(fired) + len(missed)):
        return [Cell("the arm lacks it", lacking, "quiet") if absent else Cell("not known", tone="doubt")]
    is_wrong = bool(missed if should_fire else fired)
    return [
        count_of(f"{skill} fired {where}", fired, tone="doubt" if is_wrong else ""),
        " of ",
        Cell(f"{known:,}", Episodes(f"{skill} could fire {where}", [*fired, *missed])),
        Cell(f" ({len(fired) / known:.0%})", tone="doubt" if is_wrong else ""),
        *([Cell(f"; {len(absent):,} more lacked it", lacking, "quiet")] if absent else []),
    ]
