"""An axis with round ticks. Places are percentages, so a chart fits any width and its text keeps its size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_STEPS = 4


class Tick(NamedTuple):
    """A labelled place on an axis."""

    at: float
    text: str


class Axis:
    """Places values on a scale with round ends."""

    def __init__(self, values: Sequence[float], whole: bool = False) -> None:
        low, high = min(values), max(values)
        if high - low < 1e-12:
            low, high = low - 1, high + 1
        rough = high / _STEPS - low / _STEPS
        power = 10.0 ** math.floor(math.log10(rough))
        self._step = max(next(n * power for n in (1, 2, 5, 10, 20) if n * power >= rough), int(whole))
        self._first, self._last = math.floor(low / self._step + 1e-9), math.ceil(high / self._step - 1e-9)
        self.end = self._last * self._step

    def place(self, value: float) -> float:
        return round(100 * (value / self._step - self._first) / (self._last - self._first), 2)

    def ticks(self, signed: bool = False) -> list[Tick]:
        values = (count * self._step for count in range(self._first, self._last + 1))
        return [
            Tick(self.place(value), f"{value:{'+' if signed and value else ''},.8g}".replace("-", "\u2212"))
            for value in values
        ]
