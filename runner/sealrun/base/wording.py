"""Lists, counts and commands, as messages say them."""

import shlex
from collections.abc import Sequence


def first_few(names: Sequence[str], most: int, between: str = ", ") -> str:
    """Join the first `most` names and count the rest, as in "a, b and 3 more"."""
    rest = len(names) - most
    return between.join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def all_of(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def counted(count: int, noun: str) -> str:
    """A number with its noun, as in "1 call" and "2 calls"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def command_line(*words: str, store: str | None = None) -> str:
    """A sealrun command, ready to paste into a shell."""
    return shlex.join(["sealrun", *words, *(["--store", store] if store else [])])
