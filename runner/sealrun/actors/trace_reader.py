"""What the readers of the CLIs' traces share: going line by line, and turns that later lines add to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from sealrun.actors.json_lines import Warnings, read_objects
from sealrun.actors.trace import Trace
from sealrun.base.json_values import Json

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
