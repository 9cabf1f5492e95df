"""The values that one reading of a run has, with the plan by which they are compared."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sealrun.analysis.estimate import Estimate
from sealrun.analysis.observations import Observed
from sealrun.analysis.pairing import Slot, pair_up
from sealrun.study.factors.design import arms_with
from sealrun.study.frozen.looks import LEVEL
from sealrun.study.frozen.rule_versions import CURRENT_RULES
from sealrun.study.manifest.analysis import Threshold
from sealrun.study.manifest.root import Manifest
from sealrun.study.measures import RESOURCES, Measure

# Of a bounded measure's range, or of the baseline's cost.
DEFAULT_MARGIN = 0.1


class Contrast(NamedTuple):
    """An arm against the baseline, or the arms that have a factor against as many that lack it."""

    name: str
    matched: tuple[tuple[str, str], ...]


class Sample:
    """Estimates each contrast in each measure, once."""

    def __init__(
        self,
        manifest: Manifest,
        places: Sequence[Slot],
        observed: Iterable[Observed],
        level: float = LEVEL,
        no_verdict: Sequence[str] = (),
        version: int = CURRENT_RULES.analysis,
    ) -> None:
        """`no_verdict` are the reasons why the run cannot have one, such as that it is still open."""
        self.manifest, self.places, self.level, self.no_verdict = manifest, places, level, no_verdict
        self.observed = {each.measure.name: each for each in observed}
        self.plan, self.version = manifest.analysis, version
        self.is_narrow = self.plan.scope == "these_tasks"
        # Arms in groups share the level equally, so that all their intervals hold together (Bonferroni).
        self.equal_shares = len(manifest.own_baselines)
        self.rule_level = level / (self.equal_shares or 1)
        self._estimates: dict[tuple[str, Contrast, bool, bool], Estimate] = {}

    def arms(self, measure: Measure) -> list[Contrast]:
        """Each arm against its baseline, if both have the measure."""
        pairs = self.manifest.baselines.items()
        return [Contrast(pair[0], (pair,)) for pair in pairs if all(map(measure.covers, pair))]

    def against_baseline(self, arm: str) -> Contrast:
        return Contrast(arm, ((arm, self.manifest.baseline_of(arm)),))

    def factors(self, measure: Measure) -> list[Contrast]:
        arms = list(self.manifest.arms)
        return [
            Contrast(
                factor,
                tuple(zip([a for a in arms if a in on], [a for a in arms if a not in on], strict=False)),
            )
            for factor, on in arms_with(self.manifest).items()
            if all(map(measure.covers, arms))
        ]

    def estimate(
        self, measure: str, contrast: Contrast, by_block: bool, as_ratio: bool | None = None
    ) -> Estimate:
        """By default it is on the scale on which the measure is judged."""
        key = measure, contrast, by_block, self.uses_ratio(measure) if as_ratio is None else as_ratio
        if key not in self._estimates:
            found = self.observed[measure]
            pairs = [pair for arms in contrast.matched for pair in pair_up(self.places, found, *arms)]
            self._estimates[key] = Estimate(pairs, found.bounds, by_block, key[3])
        return self._estimates[key]

    def uses_ratio(self, measure: str) -> bool:
        """Cost, tokens and time do, unless a rule speaks of their mean, as an older freeze's always does."""
        rules = [threshold for name, threshold in thresholds(self.manifest) if name == measure]
        of_mean = any(self.version == 1 or (each.least and not each.relative) for each in rules)
        return measure in RESOURCES and not of_mean

    def margin(self, estimate: Estimate) -> float | None:
        """In the primary measure, on the estimate's scale. None if no difference is too small to matter."""
        if self.plan.primary in RESOURCES and not estimate.is_ratio:
            return None
        return margin_of(self.manifest, estimate.bounds)


def margin_of(manifest: Manifest, bounds: tuple[int, int] | None) -> float | None:
    """The study's margin in its primary measure, which has these bounds. A score with none has no default."""
    plan = manifest.analysis
    if plan.margin is not None or not (bounds or plan.primary in RESOURCES):
        return plan.margin
    return round(DEFAULT_MARGIN * (bounds[1] - bounds[0] if bounds else 1), 12)


def thresholds(manifest: Manifest) -> list[tuple[str, Threshold]]:
    """The decision rule's margins, each with its measure. The primary measure's is first."""
    rule = manifest.analysis.decision
    return [(manifest.analysis.primary, rule), *rule.guards.items()] if rule else []


def ruled_arm(manifest: Manifest) -> str | None:
    """The arm that the decision rule is about."""
    rule = manifest.analysis.decision
    fitting = [arm for arm in manifest.baselines if rule and rule.arm in (None, arm)]
    return fitting[0] if len(fitting) == 1 else None
