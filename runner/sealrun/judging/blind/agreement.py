"""How far reviewers agree: the share of agreeing pairs, and Krippendorff's alpha."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Literal, NamedTuple

from sealrun.judging.records import Agreement

# The known values that the reviewers gave to one thing.
Unit = Sequence[str]


class Scale(NamedTuple):
    """A criterion's possible verdicts, and whether they have an order."""

    level: Literal["nominal", "ordinal"]
    # In order of rank.
    values: tuple[str, ...]


def agreement(units: Iterable[Unit], scale: Scale | None) -> Agreement:
    """Measure how far reviewers agree. `scale` is None for units on different scales, which have no alpha."""
    paired = [unit for unit in units if len(unit) > 1]
    pairs = [first == second for unit in paired for first, second in combinations(unit, 2)]
    alpha, reason = None, None
    if not paired:
        reason = "nothing has known verdicts from two reviewers"
    elif scale is None:
        reason = "the criteria have different scales"
    elif len({value for unit in paired for value in unit}) == 1:
        reason = "every verdict is the same"
    else:
        alpha = _alpha(paired, scale)
    return Agreement(
        compared=len(paired),
        raw=sum(pairs) / len(pairs) if pairs else None,
        level=scale.level if scale else None,
        alpha=alpha,
        reason=reason,
    )


def _alpha(units: Sequence[Unit], scale: Scale) -> float:
    # Fractions, so that `verify` finds the same figure on any machine and in any order.
    totals = Counter(value for unit in units for value in unit)
    ranks, below = {}, 0
    for value in scale.values:
        ranks[value] = below + Fraction(totals[value], 2)
        below += totals[value]

    def spread(counts: Counter[str]) -> Fraction:
        distances = (
            counts[a] * counts[b] * (1 if scale.level == "nominal" else (ranks[a] - ranks[b]) ** 2)
            for a, b in combinations(counts, 2)
        )
        return Fraction(sum(distances)) / (counts.total() - 1)

    return float(1 - sum(spread(Counter(unit)) for unit in units) / spread(totals))
