"""Which factors each arm has: every mix of up to four, and a balanced fraction of more.

Freezes rely on these mixes, their order and their names, so none of them may change.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sealrun.study.manifest.root import Manifest

BASE = "base"
NUMBERED = "mix-"
MOST_CROSSED = 4
MOST_FACTORS = 15
# An arm's name is a part of ids, paths and table headings.
LONGEST_ARM_NAME = 48

# Arm r has the factor of column j if r & j has an odd count of bits. Columns with an odd count come first,
# since no two of those together pass for a third.
_OF_EIGHT = (1, 2, 4, 7, 3, 5, 6)
_OF_SIXTEEN = (1, 2, 4, 8, 7, 11, 13, 14, 15, 3, 5, 6, 9, 10, 12)


def mixes(names: Sequence[str], opposites: bool = False) -> list[tuple[str, ...]]:
    """Each arm's factors, the baseline's first. `opposites` adds the mix of all that each arm lacks."""
    columns = _columns(names)
    found = [
        tuple(name for name, column in columns.items() if (row & column).bit_count() % 2)
        for row in range(1 << max(columns.values(), default=0).bit_length())
    ]
    if opposites:
        found += [tuple(name for name in names if name not in mix) for mix in found]
    return list(dict.fromkeys(found))


def named_mixes(names: Sequence[str], opposites: bool = False) -> dict[str, tuple[str, ...]]:
    """The mixes by the names of their arms: `base`, `a+b`, or `mix-5` where that would be too long."""
    return {
        joined if len(joined := "+".join(mix) or BASE) <= LONGEST_ARM_NAME else f"{NUMBERED}{number}": mix
        for number, mix in enumerate(mixes(names, opposites))
    }


def factors_of_arms(manifest: Manifest) -> dict[str, tuple[str, ...]]:
    """By arm, the factors that it has. Empty in a study without factors."""
    return named_mixes(list(manifest.factors), manifest.opposites) if manifest.factors else {}


def arms_with(manifest: Manifest) -> dict[str, frozenset[str]]:
    """By factor, in order, the arms that have it. Empty in a study without factors."""
    arms = factors_of_arms(manifest)
    return {name: frozenset(arm for arm, mix in arms.items() if name in mix) for name in manifest.factors}


def confounded(names: Sequence[str], opposites: bool = False) -> dict[str, list[tuple[str, str]]]:
    """By factor, the pairs whose interaction cannot be told from its effect. One with none is left out."""
    columns = _columns(names)
    pairs = [] if opposites else list(combinations(columns, 2))
    found = {name: [(a, b) for a, b in pairs if columns[a] ^ columns[b] == columns[name]] for name in columns}
    return {name: each for name, each in found.items() if each}


def _columns(names: Sequence[str]) -> dict[str, int]:
    """Factors past MOST_FACTORS get none. A manifest with so many is refused."""
    fits_eight = MOST_CROSSED < len(names) <= len(_OF_EIGHT)
    return dict(zip(names, _OF_EIGHT if fits_eight else _OF_SIXTEEN, strict=False))
