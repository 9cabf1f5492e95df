"""Gaffke's confidence bound for the mean of values that cannot lie below a known floor.

It holds at any number of values and assumes no symmetry. It weighs the values at random together with one
more at the floor, which stands for the worst case that the sample may have missed.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from statistics import NormalDist

# Each distinct value in rising order, with how often it occurs.
_Counts = tuple[tuple[float, int], ...]
# Past this many steps of the recursion, the integral is faster.
_MOST_STEPS = 900
_NEGLIGIBLE = 1e-12
_DIGITS = 9


def chance_at_most(values: Iterable[float], floor: float, mean: float) -> float:
    """The one-sided p-value of the claim that the true mean is at most `mean`."""
    return _chance(_counted(values, floor), mean)


def lower_bound(values: Iterable[float], floor: float, tail: float) -> float:
    """The bound that lies above the true mean in at most this share of samples."""
    return _bound(_counted(values, floor), tail)


def _counted(values: Iterable[float], floor: float) -> _Counts:
    return tuple(sorted(Counter((floor, *values)).items()))


@lru_cache(maxsize=4096)
def _bound(counts: _Counts, tail: float) -> float:
    """Solves `_chance` by false position (the Illinois rule), on a scale on which it is nearly straight."""
    quantile = NormalDist().inv_cdf

    def excess(mean: float) -> float:
        return quantile(min(max(_chance(counts, mean), 1e-13), 1 - 1e-13)) - quantile(tail)

    old, new = counts[0][0], counts[-1][0]
    if old == new:
        return old
    at_old, at_new, enough = excess(old), excess(new), (new - old) * 1e-11
    for _ in range(200):
        guess = new - at_new * (new - old) / (at_new - at_old)
        found = excess(guess)
        old, at_old = (new, at_new) if found * at_new < 0 else (old, at_old / 2)
        new, at_new = guess, found
        if abs(found) < 1e-10 or abs(new - old) < enough:
            break
    return round(new, _DIGITS)


def _chance(counts: _Counts, mean: float) -> float:
    """That a mean of the values, with weights from the flat Dirichlet distribution, is at most `mean`."""
    above = [(value - mean, count) for value, count in counts if value > mean]
    below = [(mean - value, count) for value, count in counts if value < mean]
    if not (above and below):
        return 0.0 if above else 1.0
    if sum(count for _, count in above) * sum(count for _, count in below) > _MOST_STEPS:
        found = _by_integral([*above, *((-size, count) for size, count in below)])
        if found is not None:
            return found
    gains, losses = ([size for size, count in side for _ in range(count)] for side in (above, below))
    return _by_recursion(gains, losses)


def _by_recursion(gains: list[float], losses: list[float]) -> float:
    """Varsi's exact recursion (1973), for the complement, so that a small chance keeps its digits."""
    row = [0.0] * len(gains)
    for loss in losses:
        left = 1.0
        for place, gain in enumerate(gains):
            row[place] = left = (gain * row[place] + loss * left) / (gain + loss)
    return row[-1]


def _by_integral(shifted: list[tuple[float, int]]) -> float | None:
    """Imhof's integral (1961). None if its terms do not die away, as when a few values dwarf the rest."""
    import numpy as np

    values, counts = np.array(shifted).T
    spread = math.sqrt(counts @ values**2)
    step = 2 * math.pi / (abs(counts @ values) + 40 * spread)
    halves = np.arange(0.5, 60 / (spread * step))
    angles = np.outer(halves * step, values)
    sizes = np.exp(-np.log1p(angles**2) @ counts / 2) / (math.pi * halves)
    if sizes[-1] > _NEGLIGIBLE:
        return None
    return min(1.0, max(0.0, round(0.5 - float(np.sin(np.arctan(angles) @ counts) @ sizes), 13)))
