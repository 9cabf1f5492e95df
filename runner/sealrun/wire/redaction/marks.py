"""The marks that stand for removed text."""

import re

MARK = re.compile(r"\[masked:[a-z-]+\]")


def mark(kind: str) -> str:
    """The text that stands where something of this kind was removed."""
    return f"[masked:{kind}]"


def fits(published: str, live: str) -> bool:
    """Whether the live text equals the published one, if each mark may stand for any text on its line."""
    olds, news = published.split("\n"), live.split("\n")
    return len(olds) == len(news) and all(map(_fits_line, olds, news))


def _fits_line(published: str, live: str) -> bool:
    first, *rest = MARK.split(published)
    if not rest or not live.startswith(first):
        return published == live
    position = len(first)
    for piece in rest[:-1]:
        if (found := live.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return live[position:].endswith(rest[-1])
