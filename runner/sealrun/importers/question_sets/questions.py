"""A history with its questions, as every such benchmark is read."""

import re
from typing import Any, NamedTuple

from sealrun.base.words import words_of

_SHORT_CHARACTERS = 160


class Question(NamedTuple):
    """`keys` are those of its task that judge it. None of them reaches the actor."""

    id: str
    prompt: str
    # Its type comes first.
    tags: tuple[str, ...]
    evidence: tuple[str, ...]
    keys: dict[str, Any]


class History(NamedTuple):
    """The text of each session in order, and by id why some questions cannot be asked."""

    name: str
    sessions: list[str]
    questions: list[Question]
    skipped: dict[str, str] = {}
    # By what they lack, the questions that were not carried over whole.
    losses: dict[str, list[str]] = {}


def telling_part(turn: str, question: str, answer: str) -> str:
    """The sentence of a long turn that bears most on the answer, since a memory may keep that alone."""
    of_answer, of_question = set(words_of(answer)), set(words_of(question))

    def bearing(sentence: str) -> int:
        words = set(words_of(sentence))
        return 2 * len(words & of_answer) + len(words & of_question)

    best = max(re.split(r"(?<=[.!?])\s+|\n+", turn), key=bearing)
    return " ".join((best if len(turn) > _SHORT_CHARACTERS and bearing(best) else turn).split())
