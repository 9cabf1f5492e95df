"""A native trace in terms that belong to no one CLI."""

from typing import Literal, NamedTuple

from sealrun.base.records import Record
from sealrun.evidence.capture import Usage

Source = Literal["gateway", "trace", "response", "snapshot"]


class Event(Record):
    """One thing that was said or done in a turn."""

    # `message` is a final answer, and `commentary` anything said before it.
    kind: Literal["prompt", "message", "commentary", "reasoning", "command", "file_change", "tool", "usage"]
    # The words, the command line, the changed path, or the tool's name and arguments.
    text: str = ""
    output: str | None = None
    exit_code: int | None = None
    change: Literal["add", "update", "delete"] | None = None
    usage: Usage | None = None


class Turn(Record):
    """One prompt, and all that followed from it."""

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
    """One conversation, as the CLI itself recorded it."""

    conversation: str | None = None
    is_sub_agent: bool = False
    version: str | None = None
    turns: tuple[Turn, ...] = ()
    warnings: tuple[str, ...] = ()


class Action(NamedTuple):
    """One thing that an actor did, as the audit's rules see it."""

    kind: Literal["commentary", "command", "tool"]
    source: Source
    # The words, the command line, or the tool's arguments.
    text: str
    tool: str = ""
    folder: str = "."
