"""A native trace in terms that belong to no one CLI."""

from typing import Literal

from sealrun.base.records import Record
from sealrun.evidence.capture import Usage


class Event(Record):
    # `message` is a final answer, and `commentary` anything said before it.
    kind: Literal["prompt", "message", "commentary", "reasoning", "command", "file_change", "tool", "usage"]
    # The words, the command line, the changed path, or the tool's name and arguments.
    text: str = ""
    output: str | None = None
    exit_code: int | None = None
    change: Literal["add", "update", "delete"] | None = None
    usage: Usage | None = None


class Turn(Record):
    prompt: str | None = None
    # Null unless the turn completed.
    response: str | None = None
    model: str | None = None
    effort: str | None = None
    # By the CLI's own clock. It is not the process's time.
    seconds: float | None = None
    # This turn's own, never cumulative.
    usage: Usage | None = None
    events: tuple[Event, ...] = ()


class Trace(Record):
    conversation: str | None = None
    is_sub_agent: bool = False
    version: str | None = None
    turns: tuple[Turn, ...] = ()
    warnings: tuple[str, ...] = ()
