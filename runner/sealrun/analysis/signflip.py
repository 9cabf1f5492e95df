"""The two-sided sign-flip test of a mean, and the interval that inverts it.

Flipping the signs of a subset raises the total exactly when the subset's mean is below the tested value. So
the subsets' means give both p and the interval. They are summed as integers, so that ties are ties and no
figure depends on the order of a summation.
"""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

LEVEL = 0.05
MOST_EXACT = 14
PATTERNS = 2**MOST_EXACT
# With fewer, even a unanimous result has p above the level.
LEAST_CLUSTERS = 6
_DIGITS = 12


class Flipped(NamedTuple):
    """The p-value and the 95% interval of a sign-flip test. It is `exact` if every pattern was tried."""

    p: float
    exact: bool
    low: float | None
    high: float | None
    # Why there is no interval.
    reason: str | None


def smallest_p(clusters: int) -> float:
    """The lowest p-value that this many clusters can give."""
    return min(1.0, 2 / (1 << min(clusters, MOST_EXACT)))


def sign_flip(differences: Sequence[float]) -> Flipped:
    """Test whether the mean is 0. `differences` are finite, one for each cluster, and at least one."""
    shift = _DIGITS - 1 - Decimal(max(map(abs, differences))).adjusted()
    values = [_on_grid(difference, shift) for difference in differences]
    exact = len(values) <= MOST_EXACT
    means = _all_means(values) if exact else _sampled_means(values)
    patterns = 2 ** len(values) if exact else PATTERNS
    # An empty subset leaves the data as they are, and so counts in both tails.
    empty = patterns - len(means)
    tail = empty + min(bisect_right(means, 0), len(means) - bisect_left(means, 0))
    p = min(1.0, 2 * tail / patterns)
    if len(values) < LEAST_CLUSTERS:
        return Flipped(p, exact, None, None, f"fewer than {LEAST_CLUSTERS} clusters")
    if len(set(values)) == 1:
        return Flipped(p, exact, None, None, "every cluster has the same difference")
    rank = int(patterns * LEVEL / 2) - empty
    return Flipped(p, exact, float(f"{means[rank]}e{-shift}"), float(f"{means[-1 - rank]}e{-shift}"), None)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of a family of p-values, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = min(1.0, max(highest, p_values[index] * (len(p_values) - rank)))
    return adjusted


def _on_grid(value: float, shift: int) -> int:
    top, bottom = value.as_integer_ratio()
    top, bottom = top * 10 ** max(shift, 0), bottom * 10 ** max(-shift, 0)
    size: int = (2 * abs(top) + bottom) // (2 * bottom)
    return size if top > 0 else -size


def _sums(values: Sequence[int]) -> list[int]:
    """Of every subset, at the index whose bits say which values are in it."""
    sums = [0]
    for value in values:
        sums += [total + value for total in sums]
    return sums


def _all_means(values: Sequence[int]) -> list[int]:
    # No value is off by more than half a step, so a mean that is truly 0 rounds to 0.
    return sorted(round(total / subset.bit_count()) for subset, total in enumerate(_sums(values)) if subset)


def _sampled_means(values: Sequence[int]) -> list[int]:
    import numpy as np

    totals = np.frombuffer(_sampled_sums(values), np.int64)
    sizes = np.frombuffer(_sizes(len(values)), np.int64)
    means: list[int] = np.sort(np.rint(totals[sizes > 0] / sizes[sizes > 0])).astype(np.int64).tolist()
    return means


def _sampled_sums(values: Sequence[int]) -> bytes:
    """The sum of each sampled subset, as 64-bit integers."""
    import numpy as np

    totals = np.zeros(PATTERNS - 1, np.int64)
    for start in range(0, len(values), 8):
        sums = np.array(_sums(values[start : start + 8]), np.int64)
        # Repeating the table ignores the bits that a last, short group has no clusters for.
        totals += np.resize(sums, 256).take(np.frombuffer(_memberships(start), np.uint8))
    return totals.tobytes()


@lru_cache(maxsize=32)
def _sizes(clusters: int) -> bytes:
    return _sampled_sums([1] * clusters)


@lru_cache(maxsize=1024)
def _memberships(start: int) -> bytes:
    """A byte for each subset, with a bit for each of eight clusters. A hash is the same on every machine."""
    return hashlib.shake_256(f"sealrun sign flips {start}".encode()).digest(PATTERNS - 1)
