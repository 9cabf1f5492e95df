"""A table as data, which the terminal, Markdown and HTML each draw with one function.

All text here is raw. Whatever draws it makes it inert.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from sealrun.analysis.records import Comparison
from sealrun.scoring.document import EpisodeResult

# The most rows of a long table that the terminal lists.
MOST_ROWS = 40
# How a text looks. It must say the same without its tone.
Tone = Literal["", "good", "bad", "doubt", "quiet", "code", "quote", "indented"]


class Values(NamedTuple):
    """A value to show beside each episode behind a figure, such as the episode's part of a sum."""

    name: str
    of: Callable[[EpisodeResult], str | float | None]


class Episodes(NamedTuple):
    """Episodes by their ids, with words for what they have in common."""

    title: str
    ids: Sequence[str]
    show: Values | None = None


class Matching(NamedTuple):
    """The episodes that pass these filters."""

    kind: Literal["scored", "setup", "all"]
    arm: str | None = None
    status: str | None = None
    show: Values | None = None


class Pairs(NamedTuple):
    """Some of the episodes that a comparison paired: one part of them, or else those of `clusters`."""

    comparison: Comparison
    # "pairs", "wins", "ties", "losses", "arm's side", "baseline's side", "missing values",
    # "arm's missing values" or "baseline's missing values".
    part: str = "pairs"
    clusters: Sequence[str] = ()


class Sketch(NamedTuple):
    """An estimate and its interval, in percent of an axis that has zero in its middle."""

    at: float | None
    span: tuple[float, float] | None


# A string is the id of one episode.
Behind = Episodes | Matching | Pairs | str


class Cell(NamedTuple):
    """A piece of text with the episodes behind it, to which the HTML report links."""

    text: str
    behind: Behind | None = None
    tone: Tone = ""
    sketch: Sketch | None = None


# One piece or several, each with a link of its own.
Content = str | Cell | list[str | Cell]
Row = Sequence[Content]


class Table(NamedTuple):
    """A title, a summary, the rows and then notes. With no headers it is a heading with some sentences."""

    title: str
    headers: Sequence[str] = ()
    rows: Sequence[Row] = ()
    # How many columns hold words. The others hold figures.
    labels: int = 1
    summary: Content = ""
    notes: Sequence[Content] = ()
    # The headers of the columns that the terminal has no room for.
    details: Collection[str] = ()
    # The terminal leaves out the rows after this many, and the HTML report folds them away.
    most_rows: int | None = None
    tone: Tone = ""

    def columns(self, used: Callable[[Content], object] = bool) -> list[int]:
        """The places of the columns to draw, which are those that are `used` in some row."""
        return [n for n in range(len(self.headers)) if any(used(row[n]) for row in self.rows)]


def pieces(content: Content) -> list[Cell]:
    listed = content if isinstance(content, list) else [content]
    return [Cell(piece) if isinstance(piece, str) else piece for piece in listed]


def text_of(content: Content) -> str:
    return "".join(piece.text for piece in pieces(content))


def joined(between: str, cells: Sequence[Cell]) -> list[str | Cell]:
    found: list[str | Cell] = []
    for cell in cells:
        found += [between, cell]
    return found[1:]


def count_of(title: str, ids: Sequence[str], show: Values | None = None, tone: Tone = "") -> Cell:
    """The number of these episodes, in `tone` unless it is zero."""
    return Cell(f"{len(ids):,}", Episodes(title, ids, show), tone if ids else "")
