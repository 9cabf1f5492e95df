"""Whether a run meets the rule that its manifest froze."""

import math
from collections.abc import Iterator, Mapping, Sequence

from sealrun.analysis.observations import Observed
from sealrun.analysis.pairing import Pair, Slot, clustered, filled, mean, pair_up
from sealrun.analysis.records import Decision
from sealrun.analysis.signflip import LEVEL, sign_flip
from sealrun.scoring.document import Results
from sealrun.study.manifest.analysis import DecisionRule, Threshold
from sealrun.study.manifest.root import Manifest
from sealrun.study.measures import Measure, planned_measures


def rule_in_words(manifest: Manifest) -> str | None:
    """The study's decision rule as a sentence, or None if it has none."""
    if (rule := manifest.analysis.decision) is None:
        return None
    measures = planned_measures(manifest)
    parts = [_demand(measures.get(name), name, each) for name, each in _thresholds(manifest, rule)]
    return f"Against {manifest.baseline_arm}, {_arm(manifest, rule) or 'an arm'} must {', and '.join(parts)}."


def decide(
    manifest: Manifest, document: Results, places: Sequence[Slot], observed: Mapping[str, Observed]
) -> Decision | None:
    """Test the run against the study's decision rule. None if it has none."""
    rule, words = manifest.analysis.decision, rule_in_words(manifest)
    if rule is None or words is None:
        return None
    arm = _arm(manifest, rule)
    unfit = {
        "The run is still open.": document.state == "open",
        "The run was abandoned.": document.abandoned is not None,
        "A trial is no result of the study.": document.diagnostic,
        "The rule names no arm that can be compared with the baseline.": arm is None,
        "An exploratory study cannot decide by an interval.": manifest.analysis.exploratory
        and any(each.by == "interval" for _, each in _thresholds(manifest, rule)),
    }
    findings = [(False, reason) for reason, holds in unfit.items() if holds]
    for name, threshold in _thresholds(manifest, rule):
        found = observed.get(name)
        if arm is None or found is None or not found.testable:
            findings.append((False, f"There is no comparison of `{name}`."))
        else:
            met, why = _judge(pair_up(places, found, arm, document.baseline), found, threshold)
            findings.append((met, f"{'Met' if met else 'Not met'} in {found.measure.label}: {why}."))
    return Decision(
        rule=words, met=all(met for met, _ in findings), reasons=tuple(why for _, why in findings)
    )


def _arm(manifest: Manifest, rule: DecisionRule) -> str | None:
    fitting = [arm for arm in manifest.arms if arm != manifest.baseline_arm and rule.arm in (None, arm)]
    return fitting[0] if len(fitting) == 1 else None


def _thresholds(manifest: Manifest, rule: DecisionRule) -> Iterator[tuple[str, Threshold]]:
    yield manifest.analysis.primary, rule
    yield from rule.guards.items()


def _judge(pairs: Sequence[Pair], observed: Observed, threshold: Threshold) -> tuple[bool, str]:
    """It must hold for the complete pairs, and again with every missing value at its worst."""
    met, why = _holds(pairs, observed.measure, threshold)
    missing = sum((pair.arm is None) + (pair.baseline is None) for pair in pairs)
    if not (met and missing):
        return met, why
    lacking = f"{missing:,} missing value{'s' * (missing > 1)}"
    worst = filled(pairs, observed, favour_arm=False)
    if worst is None or (threshold.relative and any(pair.baseline is None for pair in pairs)):
        return False, f"{lacking} could change the outcome by any amount"
    met, why = _holds(worst, observed.measure, threshold)
    return met, f"with {lacking} at the worst, {why}"


def _holds(pairs: Sequence[Pair], measure: Measure, threshold: Threshold) -> tuple[bool, str]:
    clusters, sign = clustered(pairs), 1 if measure.better == "higher" else -1
    gains = [sign * cluster.difference for cluster in clusters]
    gain, base = mean(gains), mean([cluster.baseline for cluster in clusters])
    if gain is None or base is None:
        return False, "no pair has both values"
    least = _tidy(threshold.least * (abs(base) if threshold.relative else 1))
    if threshold.by == "estimate":
        return _tidy(gain) >= least, f"the estimate is {_change(gain, measure)}"
    test = sign_flip(gains)
    if test.low is not None:
        if measure.is_share and least < test.low <= 0 and (risk := unseen_loss(len(gains))) >= -least:
            return False, f"{len(gains)} clusters cannot rule out a loss of {_size(risk, True)}"
        # An interval that touches the margin has not ruled it out.
        return _tidy(test.low) > least, f"the interval's worse end is {_change(test.low, measure)}"
    if least <= 0 < gain and test.p <= LEVEL:
        return True, f"every cluster has {_change(gain, measure)}, which rules out any loss"
    return False, f"there is no interval ({test.reason})"


def unseen_loss(clusters: int) -> float:
    """The largest share of losing clusters that a sample of this size misses 2.5% of the time.

    An interval knows only the differences that were seen, so with no loss among them it ends at 0.
    """
    return math.ceil(1000 * (1 - math.pow(LEVEL / 2, 1 / clusters))) / 1000


def _tidy(value: float) -> float:
    """So that 3 in 10 reaches a margin of 0.3."""
    return float(f"{value:.10g}")


def _size(value: float, is_share: bool) -> str:
    return f"{abs(value) * 100:.4g} points" if is_share else f"{abs(value):,.6g}"


def _change(gain: float, measure: Measure) -> str:
    return f"a {'gain' if gain > 0 else 'loss'} of {_size(gain, measure.is_share)}" if gain else "no change"


def _demand(measure: Measure | None, name: str, threshold: Threshold) -> str:
    least, label = threshold.least, measure.label if measure else name
    size = _size(least, bool(measure and measure.is_share))
    size = f"{abs(least) * 100:.4g}% of the baseline's mean" if threshold.relative else size
    if threshold.by == "interval":
        better = f"be better by more than {size}" if least > 0 else "be better"
        what = f"be worse by less than {size}" if least < 0 else better
        return f"{what} in {label} (by the 95% interval)"
    better = f"be better by at least {size}" if least > 0 else "be no worse"
    what = f"be worse by at most {size}" if least < 0 else better
    return f"{what} in {label} (by the estimate)"
