"""Whether the body of a skill is in what a model was sent. `verify` relies on this rule staying as it is."""

import json
import re
from collections.abc import Collection, Iterable, Sequence

from sealrun.study.file_checks.skills import split_skill

# An agent often reads only the first few hundred lines, and a CLI cuts the middle out of a long output.
# So an unbroken stretch of this many characters counts. A look at the front matter or a search gives less.
_STRETCH = 2000
# Tools cut long lines too.
_PIECE = 200
_MOST_CHARACTERS = 1 << 18
# What a CLI fills in or drops when it loads a skill: arguments, variables, commands' output and comments.
_REPLACED = re.compile(r"\$\{?\w+\}?(?:\[[0-9]+\])?|!`[^`\n]*`|<!--(?:(?!<!--).)*?-->", re.DOTALL)


def has_reached(skill: str, names: Collection[str], sent: str, others: Iterable[str]) -> bool:
    """Whether `sent` holds over half of the skill's body, or a long stretch of it.

    What the skill shares with `others`, the other skills and instruction files, cannot show that alone.
    """
    front, body = split_skill(skill)
    pieces = _pieces(body[:_MOST_CHARACTERS])
    # Its entry in the CLI's list of skills has the description, which the body may repeat.
    entry = rf"(?m)^[ \t]*- (?:[\w./-]+:)?(?:{'|'.join(map(re.escape, sorted(names)))})(?: \([^()\n]*\))?: .*"
    sent = re.sub(entry, "", sent)
    arrived = {piece for piece in pieces if any(form in sent for form in _forms(piece))}
    if not _is_enough(pieces, arrived):
        return False
    elsewhere = "\n".join([front, *others])
    own = [piece for piece in pieces if piece not in elsewhere]
    return not own or _is_enough(own, arrived)


def _pieces(body: str) -> list[str]:
    """Line by line, since tools number lines and change their endings."""
    lines = [line.strip() for line in _REPLACED.sub("\n", body).splitlines()]
    found = dict.fromkeys(line[at : at + _PIECE] for line in lines for at in range(0, len(line), _PIECE))
    # Such as ``` or ---, which any text may have.
    return [piece for piece in found if len(piece) > 3] or list(found)


def _forms(piece: str) -> set[str]:
    """Some tools return their output inside JSON."""
    return {piece, json.dumps(piece, ensure_ascii=False)[1:-1], json.dumps(piece)[1:-1]}


def _is_enough(pieces: Sequence[str], arrived: Collection[str]) -> bool:
    stretch = 0
    for piece in pieces:
        stretch = stretch + len(piece) if piece in arrived else 0
        if stretch >= _STRETCH:
            return True
    return 2 * sum(len(piece) for piece in pieces if piece in arrived) > sum(map(len, pieces))
