"""Reads a CSV file as spreadsheets save it: any usual encoding and separator, with title and blank rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sealrun.study.reading.problems import Problem, ProblemsError, shown
from sealrun.study.reading.text import MAX_TEXT_BYTES, decode_lines

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50


class Row(NamedTuple):
    """One row of a sheet that is not blank."""

    # Where the row starts, since a quoted cell may span lines.
    line: int
    # By column name, without the space around them. Empty cells are left out.
    cells: dict[str, str]


class Sheet(NamedTuple):
    """The named columns and the rows of a CSV file."""

    header_line: int
    columns: list[str]
    rows: list[Row]


def read_sheet(data: bytes, filename: str, required: Collection[str]) -> Sheet:
    """Read a CSV file. Raises ProblemsError if it has no header or a row is malformed.

    The header is the first row that has every `required` column, compared by `plain_name`.
    """
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise _fault(filename, 1, "this is a workbook, not text. Save it as CSV UTF-8.")
    text = decode_lines(data, filename).rstrip("\x1a")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))
    headers = [found for mark in _SEPARATORS if (found := _header(text, mark, required))]
    if not headers:
        names = ", ".join(f"`{name}`" for name in required)
        raise _fault(filename, 1, f"no row names the columns. Start with a header row that has {names}.")
    line, columns, separator = max(headers, key=lambda found: (len(found[1]), -found[0]))
    problems = [
        Problem(filename, line, f"the column {shown(name)} appears twice. Remove or rename one.")
        for index, name in enumerate(columns)
        if name and name in columns[:index]
    ]
    rows = []
    for start, cells in _body(text, separator, line, filename):
        if any(cell and not (n < len(columns) and columns[n]) for n, cell in enumerate(cells)):
            fix = f"Name the column, or put quotes around text that holds {shown(separator)}."
            problems.append(Problem(filename, start, f"a cell of this row is under no column's name. {fix}"))
        # Joining two exports repeats the header.
        elif any(cells) and cells != columns:
            rows.append(Row(start, {name: cell for name, cell in zip(columns, cells, strict=False) if cell}))
    if problems:
        raise ProblemsError(problems)
    return Sheet(line, [name for name in columns if name], rows)


def plain_name(column: str) -> str:
    """`Prompt File` and `prompt-file` are both `prompt_file`."""
    return re.sub(r"[\s-]+", "_", column.strip().lower())


def _header(text: str, separator: str, required: Collection[str]) -> tuple[int, list[str], str] | None:
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN], 1):
        cells = _trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
        if set(required) <= set(map(plain_name, cells)):
            return number, cells, separator
    return None


def _body(text: str, separator: str, header_line: int, filename: str) -> Iterator[tuple[int, list[str]]]:
    rest = "".join(text.split("\n", header_line)[header_line:])
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from io.StringIO(rest)
        ended = True

    # Not strict, which would refuse a space after a closing quote.
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    start = header_line + 1
    for cells in reader:
        if ended:
            raise _fault(
                filename, start, 'a quote in this row is never closed. Inside quotes, write " as "".'
            )
        yield start, _trimmed(cells)
        start = header_line + reader.line_num + 1


def _trimmed(cells: list[str]) -> list[str]:
    return [cell.lstrip("\ufeff").strip() for cell in cells]


def _fault(filename: str, line: int, message: str) -> ProblemsError:
    return ProblemsError([Problem(filename, line, message)])
