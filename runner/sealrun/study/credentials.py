"""Replaces the credentials in free text, by the newest rules."""

from collections import Counter
from typing import NamedTuple

from sealrun.study.credential_rules.decoding import readings
from sealrun.study.credential_rules.v2 import credentials_in

# Where rules overlap, a shape says more than a label.
_KINDS = ("private-key", "jwt", "api-key", "url-password", "authorization", "labelled")


class Masked(NamedTuple):
    """A text with its credentials replaced."""

    text: str
    # How many were replaced, by kind.
    found: Counter[str]


def mask_credentials(text: str) -> Masked:
    """Replace each credential with `[masked:KIND]`.

    Mask before clipping: half of a key does not have a key's shape.
    """
    spans = sorted(
        (*reading.written(start, end), kind)
        for reading in readings(text)
        for start, end, kind in credentials_in(reading)
    )
    kept, kinds, done = list[str](), list[str](), 0
    for start, end, kind in spans:
        if start >= done:
            kept.append(text[done:start])
            kinds.append(kind)
        kinds[-1], done = min(kinds[-1], kind, key=_KINDS.index), max(done, end)
    masked = "".join(f"{before}[masked:{kind}]" for before, kind in zip(kept, kinds, strict=True))
    return Masked(masked + text[done:], Counter(kinds))
