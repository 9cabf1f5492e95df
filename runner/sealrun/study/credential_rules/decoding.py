"""The readings of a text: as it is written, and with escapes, colour codes and UTF-16 undone."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from sealrun.study.credential_rules.engine import compiled, one_byte_each

# `tput sgr0` ends a colour with `(B`.
_COLOUR_CODE = r"(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)"
# Each level of quoting doubles the backslashes, so one reading undoes them all.
_ESCAPE = re.compile(
    rf"(\x1b{_COLOUR_CODE}|\^\[{_COLOUR_CODE}"
    rf"|\\\\{{0,15}}(?:(?:u001[bB]|x1[bB]|033|e){_COLOUR_CODE}|u00[0-7][0-9a-fA-F]|x[0-7][0-9a-fA-F]|[nrt\"'/])"
    r"|%[02-7][0-9A-Fa-f]|&(?:quot|apos|lt|gt|amp|#[0-9]{1,3}|#x[0-7]?[0-9A-Fa-f]);)"
)
_NAMED = {"n": "\n", "r": "\r", "t": "\t", "quot": '"', "apos": "'", "lt": "<", "gt": ">", "amp": "&"}
_WIDE = compiled(r"(?:[\t\n\r -~]\x00){6,}[\t\n\r -~]?")


class Reading:
    """A text as it is written. Subclasses decode it, and know where each character came from."""

    def __init__(self, text: str) -> None:
        self.text, self.data = text, one_byte_each(text)

    def written(self, start: int, end: int) -> tuple[int, int]:
        """Where this part of the reading stands in the text as it is written."""
        return start, end


class _Unescaped(Reading):
    def __init__(self, parts: Sequence[str], colour: str) -> None:
        """Every second part is an escape. `colour` stands for a colour code."""
        self._old, self._new = parts, list(parts)
        meanings = {each: colour if _is_colour(each) else _meaning(each) for each in set(parts[1::2])}
        self._new[1::2] = map(meanings.__getitem__, parts[1::2])
        super().__init__("".join(self._new))

    @cached_property
    def _starts(self) -> tuple[list[int], list[int]]:
        return [0, *accumulate(map(len, self._old))], [0, *accumulate(map(len, self._new))]

    def written(self, start: int, end: int) -> tuple[int, int]:
        old, new = self._starts
        first, last = bisect_right(new, start) - 1, bisect_right(new, end - 1) - 1
        return old[first] + start - new[first], old[last + 1] - (new[last + 1] - end)


class _Narrowed(Reading):
    def __init__(self, text: str, runs: Sequence[tuple[int, int]]) -> None:
        """Each run is UTF-16, and becomes a line."""
        lines = [text[start:end:2] + "\n" for start, end in runs]
        self._runs, self._starts = runs, [0, *accumulate(map(len, lines))]
        super().__init__("".join(lines))

    def written(self, start: int, end: int) -> tuple[int, int]:
        return self._place(start), self._place(end - 1) + 1

    def _place(self, offset: int) -> int:
        line = bisect_right(self._starts, offset) - 1
        start, end = self._runs[line]
        return min(start + 2 * (offset - self._starts[line]), end - 1)


def _is_colour(escape: str) -> bool:
    return "[" in escape or "(" in escape


@lru_cache(maxsize=1024)
def _meaning(escape: str) -> str:
    name = escape.lstrip("\\&").removesuffix(";")
    if name in _NAMED or len(name) == 1:
        return _NAMED.get(name, name)
    code = int(name[1:]) if name[1:].isdigit() and name[0] == "#" else int(name.lstrip("%#ux"), 16)
    # Zeros are the other half of UTF-16 that was read as UTF-8.
    return chr(code) if code else ""


def readings(text: str) -> Iterator[Reading]:
    """The text as it is written, and then each other way to read it."""
    yield (plain := Reading(text))
    may_escape = any(start in text for start in ("\\", "\x1b", "%", "&", "^["))
    if may_escape and len(parts := _ESCAPE.split(text)) > 1:
        # A colour code may stand inside a word, or be all that parts two.
        yield _Unescaped(parts, "")
        if any(map(_is_colour, set(parts[1::2]))):
            yield _Unescaped(parts, " ")
    if "\0" in text and (runs := [found.span() for found in _WIDE.finditer(plain.data)]):
        yield _Narrowed(text, runs)
