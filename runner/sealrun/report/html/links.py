"""Leads from a figure to the episodes behind it. A link is a URL fragment that the page's script reads."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from sealrun.scoring.document import Results

Value = str | float | None


class Cell(NamedTuple):
    text: str
    href: str | None = None
    # A class of the style sheet. The text must say the same without it.
    tone: str = ""


# A cell holds one piece or several, each with a link of its own.
Content = str | Cell | list[str | Cell]


class Table(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[Content]]
    # How many columns hold words. The others hold figures.
    labels: int = 1


def grid(**filters: str | None) -> str:
    """The episodes that pass these filters of the grid. `show` names the value that each then shows."""
    query = urlencode({name: value for name, value in filters.items() if value is not None})
    return f"#episodes?{query}"


def transcript(episode: str) -> str:
    return f"#transcript?{urlencode({'episode': episode}, safe='/')}"


class Links:
    """Gathers what the grid needs for figures that no plain filter reaches."""

    def __init__(self, document: Results) -> None:
        self.episodes = document.everything()
        self.positions = {episode.id: position for position, episode in enumerate(self.episodes)}
        self.of_call = {call.id: episode.id for episode in self.episodes for call in episode.calls}
        self.columns: dict[str, list[Value]] = {}
        self.sets: dict[tuple[str, tuple[int, ...]], int] = {}

    def column(self, name: str, values: Mapping[str, Value], apart: str = "other") -> str:
        """Lets the grid show these values, by episode. Returns the name, with `apart` if that is taken."""
        found = [values.get(episode.id) for episode in self.episodes]
        while self.columns.setdefault(name, found) != found:
            name = f"{name} ({apart})"
        return name

    def to(self, title: str, episodes: Iterable[str], show: str | None = None) -> str | None:
        positions = tuple(sorted({self.positions[name] for name in episodes if name in self.positions}))
        if not positions:
            return None
        return grid(set=str(self.sets.setdefault((title, positions), len(self.sets))), show=show)

    def count(self, title: str, episodes: Iterable[str], show: str | None = None) -> Cell:
        names = list(episodes)
        return Cell(f"{len(names):,}", self.to(title, names, show))
