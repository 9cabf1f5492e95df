"""A native trace in terms that belong to no one CLI, and what the readers of traces share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

from sealrun.actors.json_lines import Warnings, read_objects
from sealrun.base.json_values import Json
from sealrun.base.records import Record
from sealrun.evidence.capture import Usage
from sealrun.store.snapshots.trees import Effect, in_json_as

Source = Literal["gateway", "trace", "response", "snapshot"]


class Event(Record):
    """One thing that was said or done in a turn."""

    # `message` is a final answer, and `commentary` anything said before it.
    kind: Literal["prompt", "message", "commentary", "reasoning", "command", "file_change", "tool", "usage"]
    # The words, the command line, the changed path, or the tool's name and arguments.
    text: str = ""
    output: str | None = None
    exit_code: int | None = None
    change: Annotated[Effect, in_json_as(added="add", changed="update", removed="delete")] | None = None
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


OpenTurn = TypeVar("OpenTurn")


class TraceReader(ABC, Generic[OpenTurn]):
    """Reads one trace."""

    def __init__(self, new_turn: Callable[[], OpenTurn]) -> None:
        self._new_turn = new_turn
        self._turns: list[OpenTurn] = []
        self._warnings = Warnings()

    def read(self, chunks: Iterable[bytes]) -> Trace:
        for line in read_objects(chunks, "the trace", self._warnings):
            self._take(line)
        return self._trace()

    @abstractmethod
    def _take(self, line: Json) -> None: ...

    @abstractmethod
    def _trace(self) -> Trace: ...

    @property
    def _turn(self) -> OpenTurn:
        if not self._turns:
            self._warnings.add("the trace has events before the start of any turn")
            self._turns.append(self._new_turn())
        return self._turns[-1]
