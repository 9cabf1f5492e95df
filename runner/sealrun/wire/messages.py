"""What requests and replies hold, in terms that belong to no one format."""

from typing import Literal

from sealrun.evidence.capture import Usage
from sealrun.records import Record

Role = Literal["system", "user", "assistant", "tool_call", "tool_output"]


class Message(Record):
    """One text part of a conversation."""

    role: Role
    text: str
    # A further part of the same message as the one before.
    continues: bool = False


class Request(Record):
    model: str | None = None
    effort: str | None = None
    stream: bool = False
    messages: tuple[Message, ...] = ()
    # Names of the tools that the actor runs, and those of them that take free text instead of JSON.
    tools: tuple[str, ...] = ()
    text_tools: tuple[str, ...] = ()
    # Types of the tools that the provider runs.
    provider_tools: tuple[str, ...] = ()
    conversation: str | None = None
    # A Chat Completions stream reports usage only when asked.
    wants_usage: bool = True


class ToolCall(Record):
    id: str
    name: str
    arguments: str
    free_text: bool = False


class Reply(Record):
    # The final answer. Words beside a tool call are commentary.
    text: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    model: str | None = None
    usage: Usage | None = None
    # The format's own end marker came.
    finished: bool = False
    # The provider stopped the answer short, at a token limit or a filter.
    truncated: bool = False
    error: str | None = None
    error_code: str | None = None


class Draft(Record):
    """A reply that is still to be put into a format."""

    id: str
    usage: Usage
    text: str | None = None
    commentary: str | None = None
    reasoning: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
