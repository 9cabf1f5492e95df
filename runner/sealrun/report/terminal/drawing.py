"""The one look of text and tables in the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

import rich.table
from rich import box
from rich.console import RenderableType
from rich.text import Text

from sealrun.base.wording import counted
from sealrun.report.content.tables.model import MOST_ROWS as MOST_ROWS
from sealrun.report.content.tables.model import Content, Table, pieces, text_of
from sealrun.report.content.text import visible

_STYLES = {"good": "green", "bad": "red", "doubt": "yellow", "quiet": "dim"}
_MARGINS = {"quote": "> ", "indented": "  "}


def draw_table(found: Table) -> Iterator[RenderableType]:
    """Any table of a report, less its `details` and the rows past `most_rows`."""
    shown = found._replace(rows=found.rows[: found.most_rows])
    title = plain(found.title, f"bold {_STYLES.get(found.tone, '')}")
    if found.summary:
        yield Text.assemble(title, ": ", styled(found.summary))
    elif shown.rows:
        yield title
    if shown.rows:
        kept = [n for n in shown.columns(text_of) if found.headers[n] not in found.details]
        rows = ([styled(row[n]) for n in kept] for row in shown.rows)
        yield table([found.headers[n] for n in kept], rows, sum(n < found.labels for n in kept))
        if left := len(found.rows) - len(shown.rows):
            yield plain(f"--json has {counted(left, 'more row')}.", "dim")
    yield from map(styled, found.notes)


def styled(content: Content) -> Text:
    """A cell's text in its tones."""
    return Text().join(
        plain(indent(visible(cell.text), _MARGINS.get(cell.tone, "")), _STYLES.get(cell.tone, ""))
        for cell in pieces(content)
    )


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1, title: str = ""
) -> rich.table.Table:
    """Lays out rows within the terminal's width. The first `labels` columns are text, the others numbers."""
    built = rich.table.Table(
        box=box.SIMPLE_HEAD, pad_edge=False, title=plain(title, "bold"), title_justify="left"
    )
    for index, header in enumerate(headers):
        built.add_column(plain(header), justify="left" if index < labels else "right", overflow="fold")
    for row in rows:
        built.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return built


def plain(value: object, style: str = "") -> Text:
    """Text that is never read as markup or as terminal commands."""
    return Text(visible(str(value)), style=style)
