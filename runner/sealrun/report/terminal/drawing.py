"""The one look of text and tables in the terminal."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1, title: str = ""
) -> Table:
    """The first `labels` columns are text, and the others numbers."""
    built = Table(box=box.SIMPLE_HEAD, pad_edge=False, title=plain(title, "bold"), title_justify="left")
    for index, header in enumerate(headers):
        built.add_column(plain(header), justify="left" if index < labels else "right", overflow="fold")
    for row in rows:
        built.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return built


def plain(value: object, style: str = "") -> Text:
    """Never read as markup or as terminal commands."""
    return Text(_UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(value)), style=style)


MOST_ROWS = 40


# Control characters could move the cursor or rewrite what was printed before. Surrogates cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
