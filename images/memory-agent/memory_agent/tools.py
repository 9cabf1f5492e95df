"""Runs tool calls, with the read cache and the rules for writes. Every fault goes back as text."""

import json
from dataclasses import replace

from .schemas import OFFERED, fault
from .settings import Json, Settings
from .store import Page, Store
from .text import one_line

CACHED = "Cached: you have made this call before, and nothing has changed.\n"


class Tools:
    def __init__(self, store: Store, settings: Settings, phase: str) -> None:
        self.names: tuple[str, ...] = OFFERED[settings.memory]
        self._store, self._settings, self._phase = store, settings, phase
        self._cache: dict[str, str] = {}
        # Without their ids. Earlier batches count, since intake is one phase.
        self._attempted = {replace(page, id="") for page in store.written(phase)}

    def run(self, name: str, text: str) -> str:
        if name == "memory_write":
            self._cache.clear()
        if name not in self.names:
            return f"Error: there is no tool {name}. The tools are: {', '.join(self.names)}."
        try:
            given = json.loads(text)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            return "Error: the arguments must be one JSON object."
        # Models often send null for an argument that they leave out.
        arguments = {key: value for key, value in given.items() if value is not None}
        if problem := fault(name, arguments):
            return f"Error: {problem}."
        if name == "memory_write":
            return self._write(arguments)
        key = json.dumps([name, given], sort_keys=True)
        if key in self._cache:
            return CACHED + self._cache[key]
        self._cache[key] = self._open(arguments) if name.endswith("_open") else self._search(name, arguments)
        return self._cache[key]

    def _search(self, name: str, arguments: Json) -> str:
        query, most = arguments["query"], self._settings.search_hits
        if name == "archive_search":
            pages = self._store.keyword_search(query)
        else:
            found = self._store.search(query) if query.strip() else self._store.pages[::-1]
            pages = [page for page in found if _passes(page, arguments)]
        hits = pages[: min(most, arguments.get("limit", most))]
        return "\n".join(page.line() for page in hits) or "No matches."

    def _open(self, arguments: Json) -> str:
        page = self._store.get(arguments["id"].strip("[] "))
        if page is None:
            return f"Error: nothing has the id {arguments['id']}. Search for one."
        start, most = arguments.get("offset", 0), self._settings.page_chars
        if start and start >= len(page.body):
            return f"Error: the offset is past the end of {len(page.body)} characters."
        end = start + min(most, arguments.get("limit", most))
        more = f"\n(More from offset {end}.)" if end < len(page.body) else ""
        return page.head() + page.body[start:end] + more

    def _write(self, arguments: Json) -> str:
        settings, title, body = self._settings, arguments["title"], arguments["body"]
        if not title.strip() or not body.strip():
            return "Error: the title and the body cannot be empty."
        if len(body) > settings.page_chars or len(title) > settings.page_summary_chars:
            most = f"{settings.page_summary_chars} characters, and a body {settings.page_chars}"
            return f"Error: a title has at most {most}."
        page = Page(
            id="",
            title=title,
            summary=one_line(arguments.get("summary") or body)[: settings.page_summary_chars],
            body=body,
            kind=arguments["kind"],
            status=arguments.get("status", "active"),
            tags=tuple(arguments.get("tags", ())),
            phase=self._phase,
        )
        if page in self._attempted:
            return "Not repeated: this write was already attempted."
        allowed = settings.intake_writes if self._phase == "intake" else settings.answer_writes
        if len(self._attempted) >= allowed:
            return f"Error: the limit of {allowed} writes is reached."
        self._attempted.add(page)
        page = replace(page, id=self._store.next_id())
        try:
            self._store.write(page)
        except OSError as error:
            return f"Error: the outcome of this write is unknown ({error.strerror}). Do not repeat it."
        return f"Saved [{page.id}]."


def _passes(page: Page, filters: Json) -> bool:
    status = page.status == filters["status"] if "status" in filters else page.status != "superseded"
    tagged = not filters.get("tag") or filters["tag"] in page.tags
    return status and tagged and page.kind == filters.get("kind", page.kind)
