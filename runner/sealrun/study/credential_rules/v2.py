"""Finds credentials as version 2 of the redaction rules does: by a scanner's rules and by sealrun's own."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from sealrun.study.credential_rules.decoding import Reading
from sealrun.study.credential_rules.engine import RuleSet
from sealrun.study.credential_rules.own import PLACES, SHAPES
from sealrun.study.credential_rules.scanner import scanner_rules

# RE2 is given no letters but ASCII's.
_CHINESE = re.compile(r"""密[码钥]["']?[ \t]{0,8}[=:\uff1a是][ \t]{0,8}["'`]?([!#-&(-+\--:<-_a-~]{4,})""")


@cache
def credential_rules() -> RuleSet:
    return RuleSet([*SHAPES, *scanner_rules(), *PLACES], common=(*SHAPES, *PLACES))


def credentials_in(reading: Reading, words: Iterable[str] | None = None) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each credential. They may overlap, and a shape comes before a label.

    `words` is as for `RuleSet.search`.
    """
    yield from credential_rules().search(reading.data, words)
    if "密" in reading.text:
        for found in _CHINESE.finditer(reading.text):
            if not found[1].startswith(("[masked:", "$", "*")):
                yield *found.span(1), "labelled"
