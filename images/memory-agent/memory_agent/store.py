"""Pages, their full-text index, and the JSON Lines file in which written ones persist."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from .settings import AgentError
from .text import one_line, terms

KINDS = ("episode", "decision", "fact", "procedure", "open-thread", "incident", "artifact")
STATUSES = ("active", "open", "resolved", "superseded", "pinned")


@dataclass(frozen=True)
class Page:
    id: str
    title: str
    summary: str
    body: str
    kind: str = "episode"
    status: str = "active"
    tags: tuple[str, ...] = ()
    # Who said it, for a page of the archive. In which phase it was written, for any other.
    role: str | None = None
    phase: str | None = None

    def words(self) -> list[str]:
        return terms("\n".join((self.title, self.summary, self.body, *self.tags)), indexing=True)

    def line(self) -> str:
        return one_line(f"[{self.id}] ({self.kind}, {self.status}) {self.title}: {self.summary}")

    def head(self) -> str:
        return one_line(f"[{self.id}] {self.role or self.title}:") + " "


class Store:
    """Oldest first. The index is in memory, because a database file's bytes would not replay."""

    def __init__(self, pages: Iterable[Page], path: Path | None = None) -> None:
        self.pages: list[Page] = []
        self._path = path
        self._index = sqlite3.connect(":memory:")
        try:
            self._index.execute("CREATE VIRTUAL TABLE pages USING fts5(words, tokenize='ascii')")
        except sqlite3.OperationalError as error:
            raise AgentError(f"This image's SQLite lacks FTS5 ({error}). Use another image.") from None
        for page in (*pages, *(_saved(path) if path else ())):
            self._add(page)

    def get(self, name: str) -> Page | None:
        return next((page for page in self.pages if page.id == name), None)

    def written(self, phase: str) -> list[Page]:
        return [page for page in self.pages if page.phase == phase]

    def next_id(self) -> str:
        return f"w{1 + sum(page.phase is not None for page in self.pages)}"

    def write(self, page: Page) -> None:
        if self._path:
            with self._path.open("a", encoding="ascii") as file:
                file.write(json.dumps(asdict(page)) + "\n")
        self._add(page)

    def search(self, query: str) -> list[Page]:
        """By BM25, and the newer of two equals first. Quoting keeps FTS5's syntax from the query."""
        # Failing pairs, single characters: a Chinese word may be only one.
        return self._matching(terms(query)) or self._matching(terms(query, indexing=True))

    def _matching(self, wanted: list[str]) -> list[Page]:
        match = " OR ".join(f'"{term}"' for term in dict.fromkeys(wanted))
        select = "SELECT rowid FROM pages WHERE pages MATCH ? ORDER BY rank, rowid DESC"
        return [self.pages[row] for (row,) in self._index.execute(select, (match,))] if match else []

    def keyword_search(self, query: str) -> list[Page]:
        """By distinct terms matched, and the newer of two equals first."""
        return self._sharing(set(terms(query))) or self._sharing(set(terms(query, indexing=True)))

    def _sharing(self, wanted: set[str]) -> list[Page]:
        scored = [(len(wanted.intersection(page.words())), n) for n, page in enumerate(self.pages)]
        return [self.pages[n] for score, n in sorted(scored, reverse=True) if score]

    def _add(self, page: Page) -> None:
        row = (len(self.pages), " ".join(page.words()))
        self._index.execute("INSERT INTO pages (rowid, words) VALUES (?, ?)", row)
        self.pages.append(page)


def _saved(path: Path) -> list[Page]:
    pages = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.is_file() else (), 1):
        try:
            fields = json.loads(line)
            page = Page(**fields | {"tags": tuple(fields.get("tags", ()))})
            page.words()
        except (ValueError, TypeError, AttributeError) as error:
            raise AgentError(f"{path}:{number}: this is not a record ({error}). Fix or remove it.") from None
        pages.append(page)
    return pages
