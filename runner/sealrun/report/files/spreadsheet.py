"""CSV with no cell that a spreadsheet would run."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from sealrun.report.content.rows import Value
from sealrun.report.content.text import visible

# Excel holds 32,767 UTF-16 units in a cell, and what is beyond them can spill into a cell of its own.
CELL_CHARACTERS = 16_000

_BLANK = r"(?:[^\S\n\t]|[\"\u00ad\u180e\u200b-\u200f\u2060-\u2064\ufeff])"
_SIGN = r"[-=+@\uff0d\uff1d\uff0b\uff20\ufe63\ufe66\ufe62\ufe6b\u2212]"
# A spreadsheet that splits at semicolons or tabs sees no quotes, and starts a cell after each of these.
_FORMULA = re.compile(rf"\A(?=[\t\n])|(?<![^;\t\n])(?={_BLANK}*{_SIGN})")


def to_csv(rows: Sequence[Mapping[str, Value]]) -> str:
    """All rows have the same keys."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    if rows:
        writer.writerow(map(_cell, rows[0]))
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue()


def _cell(value: Value) -> str | float | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return value
    text = _FORMULA.sub("'", visible(value.replace("\r\n", "\n")))
    left = len(text) - CELL_CHARACTERS
    return f"{text[:CELL_CHARACTERS]} [{left:,} more characters]" if left > 0 else text
