"""Finds a passage in a text that may say it in other words, by the words that the two have in common."""

import re
from collections import Counter

_COMMON = frozenset(
    """a about after all also am an and any are as at be been but by can could d did do does for from had has
    have he her here him his how i if in into is it its just ll m me my no not of on or our re s she so some t
    than that the their them then there they this to too up us user ve very was we were what when where which
    who why will with would you your""".split()  # noqa: SIM905
)
# A line break that JSON has escaped would otherwise join the word after it.
_WORD = re.compile(r"\\[nrt]|(\w+)")
_LETTERS, _SHORT_ANSWER = 5, 4


def words_of(text: str) -> list[str]:
    """Those that carry meaning, each cut short so that its forms are alike."""
    found = (word for word in _WORD.findall(text.casefold()) if word and word not in _COMMON)
    return [word.removesuffix("s")[:_LETTERS] if word.isalpha() else word for word in found]


def holds(text: list[str], passage: str, question: str, answer: str = "") -> bool:
    """Whether one stretch of the text has half of the passage's words, and half of those that it adds.

    The question's own words show nothing, since a search often repeats them. The stretch must have every word
    with which the passage gives a short answer, and otherwise every number.
    """
    own = words_of(passage)
    wanted = set(own)
    telling = wanted - set(words_of(question)) or wanted
    of_answer = telling.intersection(words_of(answer))
    needed = of_answer if 0 < len(of_answer) <= _SHORT_ANSWER else set(filter(str.isdigit, telling))
    places = [(place, word) for place, word in enumerate(text) if word in wanted]
    seen: Counter[str] = Counter()
    first = 0
    for place, word in places:
        seen[word] += 1
        while places[first][0] <= place - 2 * len(own) - 4:
            seen -= Counter([places[first][1]])
            first += 1
        if (
            2 * len(seen) >= len(wanted)
            and 2 * len(telling & seen.keys()) >= len(telling)
            and needed <= seen.keys()
        ):
            return True
    return False
