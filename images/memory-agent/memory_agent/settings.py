"""The settings, which sealrun has validated and completed with their defaults."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


class AgentError(Exception):
    """The call cannot go on. The message says why."""


@dataclass(frozen=True)
class Settings:
    model: str
    memory: str
    start: str
    format: str
    temperature: float | str
    max_tokens: int
    max_tokens_field: str
    extra: Json
    system: str | None
    intake_system: str | None
    examples: list[Json]
    tool_rounds: int
    answer_writes: int
    intake_tool_rounds: int
    intake_max_tokens: int
    intake_writes: int
    summary_chars: int
    recent_messages: int
    recent_chars: int
    archive_pages: int
    page_summary_chars: int
    page_chars: int
    search_hits: int
    pager_pinned: int
    pager_open: int
    pager_recent: int
    pager_hits: int
    pager_tokens: int
    pager_page_tokens: int
    chars_per_token: int
