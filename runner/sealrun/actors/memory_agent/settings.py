"""The `settings` of a `memory-agent` actor. The defaults are those of the memory pilot."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import Field, JsonValue, ValidationError

from sealrun.base.records import Record
from sealrun.study.reading.problems import shown, suggest
from sealrun.study.reasoning_models import refuses_max_tokens, refuses_temperature, refuses_tools

Count = Annotated[int, Field(strict=True, ge=0, le=10**9)]
Size = Annotated[int, Field(strict=True, ge=1, le=10**9)]
ToolName = Literal["archive_search", "archive_open", "memory_search", "memory_open", "memory_write"]

_OWN_FIELDS = ("model", "messages", "system", "tools", "stream", "temperature", "max_tokens")


class Example(Record):
    """A worked tool call, for a model that calls tools only after it has seen one."""

    question: str
    tool: ToolName
    arguments: dict[str, JsonValue]
    result: str
    answer: str


class MemorySettings(Record):
    """The keys under `actor.settings`: the kind of memory, and its limits."""

    memory: Literal["summary", "archive", "pager", "pager-read", "pager-write"] = "summary"
    start: Literal["empty", "archive"] = "empty"
    format: Literal["chat", "messages"] = "chat"
    temperature: Annotated[float, Field(strict=True, ge=0, le=2)] | Literal["default"] = 0.0
    max_tokens: Size = 2500
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    extra: dict[str, JsonValue] = Field(default={})
    system: str | None = None
    intake_system: str | None = None
    examples: tuple[Example, ...] = ()
    tool_rounds: Count = 5
    answer_writes: Count = 12
    intake_tool_rounds: Count = 3
    intake_max_tokens: Size = 1000
    intake_writes: Count = 12
    summary_chars: Count = 6000
    recent_messages: Count = 4
    recent_chars: Size = 1200
    archive_pages: Count = 40
    page_summary_chars: Size = 120
    page_chars: Size = 1800
    search_hits: Size = 8
    pager_pinned: Count = 24
    pager_open: Count = 16
    pager_recent: Count = 40
    pager_hits: Count = 8
    pager_tokens: Count = 1800
    pager_page_tokens: Size = 400
    chars_per_token: Size = 4


def settings_for(model: str, written: Mapping[str, JsonValue]) -> MemorySettings:
    """What was written, over defaults that this model accepts."""
    settings = MemorySettings.model_validate(written)
    defaults: dict[str, JsonValue] = {}
    if refuses_temperature(model, settings.extra.get("reasoning_effort")):
        defaults["temperature"] = "default"
    if settings.format == "chat" and refuses_max_tokens(model):
        defaults["max_tokens_field"] = "max_completion_tokens"
    return MemorySettings.model_validate({**defaults, **written})


def setting_warnings(model: str, written: Mapping[str, JsonValue], /) -> Iterator[tuple[str, str]]:
    """Each valid setting that this model's maker would turn down. A router may let it pass."""
    settings = settings_for(model, written)
    effort, is_chat = settings.extra.get("reasoning_effort"), settings.format == "chat"
    if settings.temperature not in ("default", 1) and refuses_temperature(model, effort):
        yield "temperature", f"{shown(model)} refuses a `temperature`. Remove it."
    if is_chat and settings.max_tokens_field == "max_tokens" and refuses_max_tokens(model):
        yield "max_tokens_field", f"{shown(model)} refuses `max_tokens`. Remove `max_tokens_field`."
    if is_chat and settings.memory not in ("summary", "pager") and refuses_tools(model, effort):
        fix = "Set `extra: {reasoning_effort: none}`, in every arm."
        yield "memory", f"{shown(model)} refuses tools in Chat Completions while it reasons. {fix}"


def setting_problems(written: Mapping[str, JsonValue], /) -> Iterator[tuple[str, str]]:
    """Each faulty setting, with what is wrong with it."""
    try:
        settings = MemorySettings.model_validate(written)
    except ValidationError as error:
        # A union reports once for each of its members.
        for key, fault in {str(each["loc"][0]): each for each in reversed(error.errors())}.items():
            if key not in MemorySettings.model_fields:
                fix = suggest(key, MemorySettings.model_fields)
                yield key, f"the memory agent has no setting {shown(key)}. {fix}"
            else:
                where = ".".join(map(str, fault["loc"])) if key == "examples" else key
                yield key, f"the setting {shown(where)} is not valid. {fault['msg']}."
        return
    for field in (*_OWN_FIELDS, "max_completion_tokens"):
        if field in settings.extra:
            yield "extra", f"the memory agent decides `{field}` itself. Remove it from `extra`."
    if settings.format == "messages" and settings.max_tokens_field != "max_tokens":
        yield "max_tokens_field", "`format: messages` knows only `max_tokens`. Remove `max_tokens_field`."
