"""Joins the texts that a stream's events bring in pieces, so that each is searched whole."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from sealrun.wire.matching.live_names import string_slots

_STREAMED = (
    *("delta", "text", "partial_json", "arguments", "input", "content", "refusal", "response"),
    *("thinking", "reasoning", "reasoning_content"),
)
# An event that brings a piece has one of these keys. The last two are Ollama's and Gemini's.
PIECE_KEYS = ("delta", "choices", "done", "candidates")

Path = tuple[str, ...]


def rewrite_texts(events: Iterable[Any], change: Callable[[Path, str], str], only_pieces: bool) -> None:
    """Change these events' texts in place. If one in pieces changes, its first piece holds all of it."""
    texts: dict[tuple[Path, int], list[tuple[Any, Any]]] = defaultdict(list)
    for event in (event for event in events if isinstance(event, dict)):
        is_chunk = "done" in event or "candidates" in event or event.get("object") == "text_completion"
        for path, slot in string_slots(event, (str(event.get("type")),)):
            if (is_chunk or "delta" in path) and path[-1] in _STREAMED:
                texts[path, -1].append(slot)
            elif not only_pieces:
                texts[path, len(texts)].append(slot)
    for (path, _), slots in texts.items():
        whole = "".join(holder[key] for holder, key in slots)
        if (changed := change(path, whole)) != whole:
            for number, (holder, key) in enumerate(slots):
                holder[key] = "" if number else changed
