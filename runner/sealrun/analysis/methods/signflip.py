"""The two-sided sign-flip test of a mean, and the interval that inverts it.

Flipping the signs of a subset raises the total exactly when the subset's mean is below the tested value. So
the subsets' means give both p and the interval. They are summed as integers, so that ties are ties and no
figure depends on the order of a summation.
"""

import hashlib
import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

MOST_EXACT = 14
PATTERNS = 2**MOST_EXACT
# With fewer, even a unanimous result has p above 5%.
LEAST_CLUSTERS = 6
_DIGITS = 12
# Counting every pattern of whole numbers takes about this many operations on bits, at the most.
_MOST_BITS = 10**10


class Tails(NamedTuple):
    """The one-sided p-values for a mean above zero, and for one below."""

    above: float
    below: float

    @property
    def p(self) -> float:
        return min(1.0, 2 * min(self))


class Interval(NamedTuple):
    """A confidence interval, or the reason that there is none."""

    low: float | None
    high: float | None
    reason: str | None = None


def smallest_p(clusters: int) -> float:
    """The lowest p-value that this many clusters can give."""
    return min(1.0, 2 / (1 << min(clusters, MOST_EXACT)))


def flip_test(differences: Sequence[float]) -> Tails:
    """Test whether the mean is 0. `differences` are finite, one for each cluster, and at least one."""
    means, patterns = _subset_means(_gridded(differences)[0])
    # An empty subset leaves the data as they are, and so counts in both tails.
    empty = patterns - len(means)
    above, below = bisect_right(means, 0), len(means) - bisect_left(means, 0)
    return Tails((empty + above) / patterns, (empty + below) / patterns)


def flip_interval(differences: Sequence[float], level: float) -> Interval:
    """The means that `flip_test` does not reject at this level, if the differences are symmetric."""
    values, shift = _gridded(differences)
    if len(values) < (needed := math.ceil(math.log2(2 / level))):
        return Interval(None, None, f"fewer than {needed} clusters")
    if len(set(values)) == 1:
        return Interval(None, None, "every cluster has the same difference")
    # Among ties it would end at zero, and so rule out a rare loss that was merely not seen.
    if sum(value != 0 for value in values) < needed:
        return Interval(None, None, f"fewer than {needed} clusters differ")
    means, patterns = _subset_means(values)
    rank = int(patterns * level / 2) - (patterns - len(means))
    if rank < 0:
        return Interval(None, None, "the level is finer than the test resolves")
    return Interval(float(f"{means[rank]}e{-shift}"), float(f"{means[-1 - rank]}e{-shift}"))


def exact_flip_test(differences: Sequence[float]) -> Tails:
    """As `flip_test`, but over every pattern of signs wherever the differences are whole numbers."""
    if any(abs(value - round(value)) > 1e-9 for value in differences):
        return flip_test(differences)
    whole = [round(value) for value in differences if round(value)]
    unit = math.gcd(*whole) or 1
    gained, lost = (sum(abs(v) for v in whole if v * sign > 0) // unit for sign in (1, -1))
    counts = _subsets_by_sum([abs(value) // unit for value in whole], min(gained, lost))
    if counts is None:
        return flip_test(differences)
    patterns = 1 << len(whole)
    near, far = sum(counts) / patterns, (patterns - sum(counts[:-1])) / patterns
    return Tails(near, far) if lost <= gained else Tails(far, near)


def _subsets_by_sum(sizes: list[int], most: int) -> list[int] | None:
    """How many subsets have each sum from 0 to `most`. None if that takes too long."""
    if all(size == 1 for size in sizes):
        return list(accumulate(range(most), lambda ways, k: ways * (len(sizes) - k) // (k + 1), initial=1))
    width = len(sizes) + 1
    if (most + 1) * width**2 > _MOST_BITS or most > PATTERNS:
        return None
    # One long integer holds all the counts side by side, so that a shift adds a value to every subset.
    packed, kept = 1, (1 << (most + 1) * width) - 1
    for size in (size for size in sizes if size <= most):
        packed = (packed + (packed << size * width)) & kept
    return [(packed >> total * width) & ((1 << width) - 1) for total in range(most + 1)]


def _gridded(differences: Sequence[float]) -> tuple[tuple[int, ...], int]:
    """Sorted, so that the order of the tasks cannot change which values the fixed patterns flip."""
    shift = _DIGITS - 1 - Decimal(max(map(abs, differences))).adjusted()
    return tuple(sorted(_on_grid(difference, shift) for difference in differences)), shift


@lru_cache(maxsize=16)
def _subset_means(values: tuple[int, ...]) -> tuple[list[int], int]:
    """In order, and the number of patterns that they come from."""
    is_exact = len(values) <= MOST_EXACT
    return (_all_means(values), 2 ** len(values)) if is_exact else (_sampled_means(values), PATTERNS)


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
