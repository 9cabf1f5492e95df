"""Takes typed values from a mapping in another tool's file, and remembers the keys that nobody took."""

import math
from collections.abc import Iterator

from pydantic import JsonValue

from sealrun.errors import InputError
from sealrun.study.reading.problems import shown
from sealrun.study.reading.scalars import NUMBER, SWITCHES


class Fields:
    """Each method takes its keys, and raises InputError if a value is of another kind."""

    def __init__(self, value: JsonValue, what: str) -> None:
        if not isinstance(value, dict):
            raise InputError(f"{what} is not a mapping. Write it as keys with values.")
        self.left = dict(value)

    def take(self, key: str) -> JsonValue:
        return self.left.pop(key, None)

    def ignore(self, *keys: str) -> None:
        """For keys that only describe, and change nothing in a run."""
        for key in keys:
            self.take(key)

    def text(self, *spellings: str) -> str:
        """Empty if the key is missing. A second spelling stays among the keys that were not taken."""
        key = next((key for key in spellings if self.left.get(key) not in (None, "")), spellings[0])
        value = self.take(key)
        return "" if value is None else as_text(value, f"`{key}`")

    def items(self, *keys: str) -> list[JsonValue]:
        """Those of all the keys. A single value counts as a list of one."""
        values = [value for value in map(self.take, keys) if value not in (None, "")]
        return [item for value in values for item in (value if isinstance(value, list) else [value])]

    def texts(self, *keys: str) -> list[str]:
        return [as_text(item, f"an item of `{key}`") for key in keys for item in self.items(key)]

    def mapping(self, key: str) -> dict[str, JsonValue]:
        value = self.take(key)
        return {} if value is None else Fields(value, f"`{key}`").left

    def number(self, key: str) -> float | None:
        if (value := self.take(key)) is None:
            return None
        if not NUMBER.fullmatch(text := str(value).strip()) or not 0 <= float(text) < math.inf:
            raise InputError(f"`{key}` cannot be {shown(text)}. Write a number from 0 up, as in 2 or 0.5.")
        return float(text.replace("_", ""))

    def switch(self, key: str) -> bool | None:
        if (value := self.take(key)) is None:
            return None
        if (text := str(value).strip().lower()) not in SWITCHES:
            raise InputError(f"`{key}` cannot be {shown(str(value))}. Write true or false.")
        return SWITCHES[text]

    def left_over(self, prefix: str = "") -> Iterator[str]:
        """A sentence for each key that has a value and was not taken."""
        for key, value in self.left.items():
            if value not in (None, "", [], {}) and not key.startswith(("x-", "$schema")):
                yield f"{shown(prefix + key)} has no counterpart."


def as_text(value: JsonValue, what: str) -> str:
    """A single value as JavaScript prints it."""
    if value is None or isinstance(value, list | dict):
        raise InputError(f"{what} is not text. Write it in quotes.")
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
