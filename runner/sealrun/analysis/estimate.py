"""What some pairs show of a difference: its test, and its interval at any level.

Every p-value, interval, verdict, decision and stop is read from one of these.
"""

import math
from collections.abc import Sequence
from functools import cached_property

from sealrun.analysis.methods.gaffke import chance_at_most, lower_bound
from sealrun.analysis.methods.signflip import Interval, Tails, exact_flip_test, flip_interval, flip_test
from sealrun.analysis.pairing import Cluster, Pair, clustered, complete, filled, mean


class Estimate:
    """The arm minus `weight` times the baseline, over clusters or, for these tasks alone, over blocks.

    With `as_ratio` it is the arm's relative change instead, wherever each cluster has a ratio.
    """

    def __init__(
        self,
        pairs: Sequence[Pair],
        bounds: tuple[int, int] | None,
        by_block: bool = False,
        as_ratio: bool = False,
        weight: float = 1,
    ) -> None:
        self.pairs, self.bounds, self.by_block, self._weight = pairs, bounds, by_block, weight
        self.groups = clustered(pairs, by_block)
        self.is_whole = len(complete(pairs)) == len(pairs)
        self.is_ratio = as_ratio and bool(self.groups) and all(map(_has_ratio, self.groups))
        # One for each group that has a complete pair. For a ratio they are logarithms.
        self.values = [self._value(each) for each in self.groups]

    def without_missing(self) -> "Estimate":
        """The same over the complete pairs. It can mislead, since errors may depend on the arm."""
        return Estimate(complete(self.pairs), self.bounds, self.by_block, self.is_ratio, self._weight)

    @cached_property
    def tails(self) -> Tails | None:
        """With each missing value at its worst for each tail. None if there is nothing to test."""
        if self._obstacle:
            return None
        if self.by_block:
            lows, highs = ([g.pairs * self._value(g) for g in groups] for groups in self._extremes)
            return Tails(exact_flip_test(lows).above, exact_flip_test(highs).below)
        if self.bounds is None:
            return flip_test(self.values)
        above, below = (chance_at_most(values, floor, 0) for values, floor in self._sides(self.bounds))
        return Tails(above, below)

    @property
    def p(self) -> float | None:
        return self.tails.p if self.tails else None

    def direction(self, level: float) -> int:
        """1 if the arm is shown to be higher, -1 if lower, and otherwise 0."""
        if self.tails is None or self.tails.p > level:
            return 0
        shown = 1 if self.tails.above < self.tails.below else -1
        return 0 if self.is_ratio and shown * self.total_change <= 0 else shown

    def interval(self, level: float) -> Interval:
        """The one that is judged. It excludes zero only where `direction` is shown.

        A ratio is the typical task's, and one costly task can turn the total the other way. So the interval
        is widened to hold the total's change too.
        """
        low, high, reason = self.plain_interval(level)
        if low is None or high is None:
            return Interval(None, None, reason)
        held = [low, high, *[self.total_change] * self.is_ratio, *[0.0] * (not self.direction(level))]
        return Interval(min(held), max(held))

    def plain_interval(self, level: float) -> Interval:
        if self._obstacle:
            return Interval(None, None, self._obstacle)
        if self.bounds is not None:
            above, below = (
                lower_bound(values, floor, level / 2) for values, floor in self._sides(self.bounds)
            )
            return Interval(above, 0 - below)
        low, high, reason = flip_interval(self.values, level)
        if low is None or high is None:
            return Interval(
                None, None, (reason or "").replace("cluster", "block" if self.by_block else "cluster")
            )
        return Interval(_change(low), _change(high)) if self.is_ratio else Interval(low, high)

    @cached_property
    def means(self) -> tuple[float | None, float | None]:
        """The arm's and the baseline's, over the groups."""
        return mean([each.arm for each in self.groups]), mean([each.baseline for each in self.groups])

    @property
    def total_change(self) -> float:
        """As a share of the baseline's mean."""
        arm, baseline = self.means
        return round(((arm or 0) - baseline) / baseline, 12) if baseline else 0.0

    @property
    def ratio(self) -> float | None:
        """The geometric mean of the groups' ratios."""
        return 1 + _change(math.fsum(self.values) / len(self.values)) if self.is_ratio else None

    @property
    def extreme_values(self) -> list[list[float]]:
        """`values` with the missing ones at their lowest, and at their highest. Empty if unbounded."""
        return [] if self._obstacle else [list(map(self._value, groups)) for groups in self._extremes]

    @property
    def extreme_cases(self) -> tuple[float, float] | None:
        """The lowest and the highest mean that the missing values allow."""
        if self.bounds is None or not self.pairs:
            return None
        low, high = (math.fsum(map(self._difference, groups)) / len(groups) for groups in self._extremes)
        return round(low, 15), round(high, 15)

    @property
    def _obstacle(self) -> str | None:
        if not self.groups:
            return "no pair has both values"
        return "a missing value could be anything" if self.bounds is None and not self.is_whole else None

    @cached_property
    def _extremes(self) -> tuple[list[Cluster], list[Cluster]]:
        """The groups with the missing values at their lowest for the difference, and at their highest."""
        if self.is_whole or self.bounds is None:
            return self.groups, self.groups
        lowering, raising = self.bounds[::-1] if self._weight >= 0 else self.bounds
        lows, highs = (
            filled(self.pairs, self.bounds[0], lowering),
            filled(self.pairs, self.bounds[1], raising),
        )
        return clustered(lows, self.by_block), clustered(highs, self.by_block)

    def _sides(self, bounds: tuple[int, int]) -> list[tuple[list[float], float]]:
        """The values and their floor for the lower bound, and the negated ones for the upper."""
        weighted, (lows, highs) = [self._weight * end for end in bounds], self._extremes
        return [
            ([self._difference(each) for each in lows], bounds[0] - max(weighted)),
            ([-self._difference(each) for each in highs], min(weighted) - bounds[1]),
        ]

    def _value(self, group: Cluster) -> float:
        return _log_ratio(group) if self.is_ratio else self._difference(group)

    def _difference(self, group: Cluster) -> float:
        return group.difference + (1 - self._weight) * group.baseline


def _has_ratio(group: Cluster) -> bool:
    return min(group.arm, group.baseline) > 0 or group.arm == group.baseline == 0


def _log_ratio(group: Cluster) -> float:
    # Rounded, since the last digit of a logarithm differs between machines.
    return round(math.log(group.arm) - math.log(group.baseline), 12) if group.difference else 0.0


def _change(logarithm: float) -> float:
    return round(math.expm1(min(logarithm, 700)), 12)
