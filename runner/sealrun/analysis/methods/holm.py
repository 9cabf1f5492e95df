"""Holm's procedure (1979), which keeps the chance of any false finding in a family within one level."""

from collections.abc import Sequence


def holm(p_values: Sequence[float]) -> list[float]:
    """The corrected p-values, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = min(1.0, max(highest, p_values[index] * (len(p_values) - rank)))
    return adjusted


def holm_levels(p_values: Sequence[float], level: float) -> list[float]:
    """The level at which each is tested: `level`, shared among those that were not rejected before it."""
    rejected = [p for p, adjusted in zip(p_values, holm(p_values), strict=True) if adjusted <= level]
    return [level / (len(p_values) - sum(other < p for other in rejected)) for p in p_values]
