"""Lists, as messages say them."""

from collections.abc import Sequence


def first_few(names: Sequence[str], most: int, between: str = ", ") -> str:
    """Join the first `most` names and count the rest, as in "a, b and 3 more"."""
    rest = len(names) - most
    return between.join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def all_of(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
