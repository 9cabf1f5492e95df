"""Reads JSON Lines that may be torn, damaged or hostile, and keeps going."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator

from sealrun.base.json_values import Json

MAX_LINE_BYTES = 64 << 20
MAX_WARNINGS = 20
# Past this, a number is no count: JSON readers round it, and a float of it may overflow.
_MAX_INTEGER = 1 << 53


class Warnings:
    """Counts repeats and bounds the total, since the actor decides how many there are."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, message: str) -> None:
        message = printable(message[:300])
        full = len(self._counts) >= MAX_WARNINGS and message not in self._counts
        self._counts["there are further warnings" if full else message] += 1

    def all(self) -> tuple[str, ...]:
        return tuple(text if n == 1 else f"{text} ({n} times)" for text, n in self._counts.items())


def read_objects(chunks: Iterable[bytes], source: str, warnings: Warnings) -> Iterator[Json]:
    for number, line in enumerate(_lines(chunks), 1):
        if line is None:
            warnings.add(
                f"{source} line {number} is longer than {MAX_LINE_BYTES >> 20} MiB, and was not read"
            )
        elif line.strip():
            try:
                value = json.loads(line.decode(errors="replace"))
            except (ValueError, RecursionError):
                value = None
            if isinstance(value, dict):
                yield value
            else:
                warnings.add(f"{source} line {number} is not a JSON object")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes | None]:
    """None stands for a line that is too long to hold."""
    pending: list[bytes] = []
    size = 0
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*pending, end]) if size + len(end) <= MAX_LINE_BYTES else None
            pending, size = [], 0
        size += len(rest)
        if size <= MAX_LINE_BYTES:
            pending.append(rest)
    if size:
        yield b"".join(pending) if size <= MAX_LINE_BYTES else None


def text(value: Json, key: str) -> str | None:
    """The string under this key, made printable. Sealed responses were read in this way."""
    found = value.get(key)
    return printable(found) if isinstance(found, str) else None


def integer(value: Json, key: str, signed: bool = False) -> int | None:
    found = value.get(key)
    return found if type(found) is int and abs(found) <= _MAX_INTEGER and (signed or found >= 0) else None


def printable(value: str) -> str:
    """The text with U+FFFD for each half of a surrogate pair, which JSON can spell and UTF-8 cannot."""
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
