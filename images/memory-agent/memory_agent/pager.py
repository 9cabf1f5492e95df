"""Chooses, with no model, the pages that are shown before the question."""

from .settings import Settings
from .store import Page, Store
from .text import locate, quoted

_OPEN, _CLOSE = "(excerpt) ...", "..."


def block(store: Store, question: str, settings: Settings) -> str:
    """An index, then the pages, oldest first. Empty if nothing fits."""
    age = {page: n for n, page in enumerate(store.pages)}
    page_chars = settings.pager_page_tokens * settings.chars_per_token
    chosen: dict[Page, str] = {}
    result = ""
    for page in _candidates(store, question, settings):
        trial = chosen | {page: _shown(page, question, page_chars)}
        pages = sorted(trial, key=age.__getitem__)
        text = "\n".join(["Index:", *(f"- {p.line()}" for p in pages), "Pages:", *(trial[p] for p in pages)])
        if len(text) <= settings.pager_tokens * settings.chars_per_token:
            chosen, result = trial, text
    return result


def _candidates(store: Store, question: str, settings: Settings) -> list[Page]:
    newest = [page for page in reversed(store.pages) if page.status != "superseded"]
    ranked = [
        *[page for page in newest if page.status == "pinned"][: settings.pager_pinned],
        *[page for page in store.search(question) if page.status != "superseded"][: settings.pager_hits],
        *[page for page in newest if page.status == "open"][: settings.pager_open],
        *newest[: settings.pager_recent],
    ]
    return list(dict.fromkeys(ranked))


def _shown(page: Page, question: str, limit: int) -> str:
    head, body = page.head(), quoted(page.body)
    if len(head) + len(body) <= limit:
        return head + body
    room = max(0, limit - len(head + _OPEN + _CLOSE))
    start = max(0, min(locate(body, question) - room // 2, len(body) - room))
    return f"{head}{_OPEN}{body[start : start + room]}{_CLOSE}"
