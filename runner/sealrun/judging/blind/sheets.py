"""The sheet that an outside reviewer fills in: written blank, and read back as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal

from sealrun.judging.blind.verdicts import allowed_values, check_verdict, keys_of, unknown
from sealrun.judging.records import Packet, Verdict
from sealrun.study.manifest.reviews import Criterion, Rubric
from sealrun.study.reading.problems import Problem, ProblemsError, shown
from sealrun.study.reading.sheets import plain_name, read_sheet

_COLUMNS = ("packet", "criterion", "allowed", "verdict", "quotes", "sources", "explanation")
_REQUIRED = ("packet", "criterion", "verdict")
_NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]{1,2})?")
# What editors and spreadsheets exchange as one types. One for one, so that positions stay as they are.
_TYPED = str.maketrans("\u2018\u2019\u201a\u201c\u201d\u201e\u00a0\u202f\u2013\u2212", "'''\"\"\"  --")


def blank_sheet(packets: Mapping[str, Packet], rubrics: Mapping[str, Rubric]) -> bytes:
    """The CSV to fill in. It holds no judged text, so nothing that an actor wrote can run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for name, packet in packets.items():
        rubric = rubrics[packet.rubric]
        for key in keys_of(packet, rubric):
            # The words in front keep -1 from being a formula and 1/2/3 a date. Separators go.
            values = " / ".join([*allowed_values(_criterion(rubric, key)), "UNKNOWN"])
            writer.writerow([name, key, "one of: " + re.sub(r'[,;"\s]+', " ", values), "", "", "", ""])
    # Without the byte-order mark, Excel reads a legacy encoding.
    return text.getvalue().encode("utf-8-sig")


def read_filled(
    data: bytes, filename: str, packets: Mapping[str, Packet], rubrics: Mapping[str, Rubric]
) -> dict[str, dict[str, Verdict]]:
    """The verdicts on each packet that has a filled row. Its other criteria are UNKNOWN."""
    rows = _filled_rows(data, filename, packets, rubrics)
    judged = {}
    for name, packet in packets.items():
        if name in rows:
            rubric = rubrics[packet.rubric]
            given = {key: _verdict(packet, rubric, key, cells) for key, cells in rows[name].items()}
            judged[name] = unknown(packet, rubric, "the sheet gives no verdict") | given
    return judged


def _filled_rows(
    data: bytes, filename: str, packets: Mapping[str, Packet], rubrics: Mapping[str, Rubric]
) -> dict[str, dict[str, dict[str, str]]]:
    sheet = read_sheet(data, filename, _REQUIRED)
    columns = [plain_name(column) for column in sheet.columns]
    problems = [
        Problem(filename, sheet.header_line, f"the column `{name}` appears twice. Remove or rename one.")
        for name in _COLUMNS
        if columns.count(name) > 1
    ]
    filled: dict[str, dict[str, dict[str, str]]] = {}
    lines: dict[tuple[str, str], int] = {}
    for line, row in sheet.rows:
        cells = {plain_name(column): cell for column, cell in row.items()}
        if "verdict" not in cells:
            continue
        name, key = cells.get("packet", "").lower(), cells.get("criterion", "")
        keys = keys_of(packets[name], rubrics[packets[name].rubric]) if name in packets else []
        key = _spelled(key, keys)
        if name not in packets:
            fault = f"no packet of this review has the id {shown(name)}. Use the sheet that was exported."
        elif key not in keys:
            fault = f"packet {name} has no criterion {shown(key)}. Use one of: {', '.join(keys)}."
        elif (first := lines.setdefault((name, key), line)) != line:
            fault = f"line {first} already judges {key} of packet {name}. Keep one of the two rows."
        else:
            filled.setdefault(name, {})[key] = cells
            continue
        problems.append(Problem(filename, line, fault))
    if not filled and not problems:
        problems.append(Problem(filename, sheet.header_line, "no row has a verdict. Fill in that column."))
    if problems:
        raise ProblemsError(problems)
    return filled


def _verdict(packet: Packet, rubric: Rubric, key: str, cells: Mapping[str, str]) -> Verdict:
    judged = packet.judged[key.partition("/")[0]]
    value = _value(cells["verdict"], [*allowed_values(_criterion(rubric, key)), "UNKNOWN"])
    quotes = [_literal(quote, judged) for quote in _items(cells.get("quotes", ""), "\n")]
    sources = [
        _value(source, packet.sources)
        for line in _items(cells.get("sources", ""), "\n")
        for source in ([line] if line in packet.sources else _items(line, "[,;]"))
    ]
    explanation = cells.get("explanation", "")
    return check_verdict(packet, rubric, key, value, quotes, sources, explanation, needs_quote=False)


def _criterion(rubric: Rubric, key: str) -> Criterion:
    return rubric.criteria[key.partition("/")[2]]


def _items(cell: str, separator: str) -> list[str]:
    return [item.strip() for item in re.split(separator, cell) if item.strip()]


def _spelled(cell: str, choices: Sequence[str]) -> str:
    """The one choice that differs from `cell` in case or typography only, or else the cell."""
    alike = [choice for choice in choices if _folded(choice) == _folded(cell)]
    return alike[0] if len(alike) == 1 else cell


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_TYPED)).casefold()


def _value(cell: str, choices: Sequence[str]) -> str:
    """The choice that a spreadsheet would have saved as `cell`, such as 2 for `2,0`, or else the cell."""
    if cell in choices:
        return cell
    # An apostrophe in front is how one types text that would be taken for a formula.
    typed = cell.translate(_TYPED).removeprefix("'")
    number = _number(unicodedata.normalize("NFKC", typed))
    equal = [choice for choice in choices if number is not None and _number(choice) == number]
    return equal[0] if len(equal) == 1 else _spelled(typed, choices)


def _number(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _literal(quote: str, judged: str) -> str:
    """The judged text's own spelling of a quote that was curled or put in quotation marks."""
    if quote in judged:
        return quote
    typed, text = quote.translate(_TYPED), judged.translate(_TYPED)
    bare = typed[1:-1] if typed[0] == typed[-1] and typed[0] in "\"'" else typed.removeprefix("'")
    # Some systems save an accent apart from its letter.
    forms = (unicodedata.normalize(form, each) for each in (typed, bare) for form in ("NFC", "NFD"))
    for candidate in (typed, *forms):
        if candidate.strip() and (start := text.find(candidate)) >= 0:
            return judged[start : start + len(candidate)]
    return quote
