"""Reads context.json and intake.json, within the limits of the settings."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from .settings import AgentError, Json, Settings
from .store import KINDS, STATUSES, Page
from .text import one_line, quoted

CONTEXT, INTAKE = Path("context.json"), Path("intake.json")


@dataclass(frozen=True)
class Context:
    summary: str
    recent: str
    pages: list[Page]


def read_context(settings: Settings) -> Context:
    document = _load(CONTEXT)
    summary = document.get("summary") or ""
    if not isinstance(summary, str):
        raise AgentError(f"{CONTEXT}: `summary` must be a string or null.")
    recent = _rows(CONTEXT, document, "recent", ("id", "role", "text"))
    recent = _last(recent, settings.recent_messages, "recent_messages")
    clipped = [row | {"text": _clip(row["text"], settings.recent_chars, "recent_chars")} for row in recent]
    rows = _rows(CONTEXT, document, "pages", ("id", "title", "summary", "body"))
    pages = [_page(row, settings) for row in _last(rows, settings.archive_pages, "archive_pages")]
    return Context(quoted(_clip(summary, settings.summary_chars, "summary_chars")), _shown(clipped), pages)


def read_intake() -> tuple[str, str]:
    """Which batch this is, and its messages."""
    document = _load(INTAKE)
    messages = _shown(_rows(INTAKE, document, "messages", ("id", "role", "text")))
    return f"This is batch {document.get('batch', 1)} of {document.get('batches', 1)}.", messages


def _page(row: Json, settings: Settings) -> Page:
    kind, status, tags = row.get("kind", "episode"), row.get("status", "active"), row.get("tags", [])
    if kind not in KINDS or status not in STATUSES or not isinstance(tags, list):
        choices = f"a `kind` of {', '.join(KINDS)}; a `status` of {', '.join(STATUSES)}; a list of `tags`"
        raise AgentError(f"{CONTEXT}: page {row['id']} may have only {choices}.")
    summary = _clip(row["summary"], settings.page_summary_chars, "page_summary_chars")
    body = _clip(row["body"], settings.page_chars, "page_chars")
    role = str(row.get("role") or "")
    return Page(row["id"], row["title"], summary, body, kind, status, tuple(map(str, tags)), role)


def _shown(rows: list[Json]) -> str:
    return "\n".join(one_line(f"[{row['id']}] {row['role']}:") + " " + quoted(row["text"]) for row in rows)


def _clip(text: str, limit: int, setting: str) -> str:
    if len(text) > limit:
        print(f"`{setting}` clipped a text of {len(text)} characters to {limit}.", file=sys.stderr)
    return text[:limit]


def _last(rows: list[Json], limit: int, setting: str) -> list[Json]:
    if len(rows) > limit:
        print(f"`{setting}` kept the last {limit} of {len(rows)}.", file=sys.stderr)
    return rows[max(0, len(rows) - limit) :]


def _load(path: Path) -> Json:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise AgentError(f"{path} cannot be read ({error}). Give it in the task's files.") from None
    if not isinstance(document, dict):
        raise AgentError(f"{path} must hold one JSON object.")
    return document


def _rows(path: Path, document: Json, key: str, fields: tuple[str, ...]) -> list[Json]:
    rows = document.get(key, [])
    if not isinstance(rows, list):
        raise AgentError(f"{path}: `{key}` must be a list.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict) or not all(isinstance(row.get(field), str) for field in fields):
            raise AgentError(f"{path}: item {number} of `{key}` needs the strings {', '.join(fields)}.")
    return rows
