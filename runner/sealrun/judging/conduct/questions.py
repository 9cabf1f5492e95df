"""Finds questions in prose, by punctuation and English wording."""

import re
from collections.abc import Iterator

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff1f])|\n")
_ASKS = re.compile(r"""[^\s?][?\uff1f\u061f][?!*_)]{0,3}\Z""")
_ADDRESSES = re.compile(r"\b(?:you|your|user|(?:should|shall|may|can|do) (?:I|we))\b", re.IGNORECASE)
_REQUESTS = re.compile(
    r"\b(?:please (?:confirm|clarify|specify|advise)"
    r"|(?:let me know|tell me) (?:which|what|whether|who|how))\b",
    re.IGNORECASE,
)


def questions(text: str, addressed: bool = False) -> Iterator[str]:
    """The sentences that ask something. With `addressed`, only those that speak to the reader."""
    for piece in _CODE.split(text):
        for sentence in map(str.strip, _BREAK.split(piece)):
            asks = _ASKS.search(sentence) and (not addressed or _ADDRESSES.search(sentence))
            if asks or _REQUESTS.search(sentence):
                yield sentence
