"""The study's answer in one sentence, and comparisons in words."""

from collections.abc import Iterator

from sealrun.analysis.power import POWER, SHARE_DEVIATION, Power
from sealrun.analysis.records import Analysed, Comparison
from sealrun.analysis.signflip import LEVEL, smallest_p
from sealrun.base.wording import all_of, counted
from sealrun.scoring.document import Results, Tally


def amount(value: float | None, is_share: bool, signed: bool = False) -> str:
    """A share is a percentage, and a difference of shares is in points."""
    if value is None:
        return "unknown"
    size = abs(value) * (100 if is_share else 1)
    digits = f"{size:,.0f}" if size >= 100 else f"{size:.3g}" if size >= 1e-4 else f"{size:.6f}"
    digits = "0" if float(digits.replace(",", "")) == 0 else digits
    sign = "" if digits == "0" else "-" if value < 0 else "+" * signed
    return sign + digits + ("" if not is_share else " points" if signed else "%")


def interval(comparison: Comparison) -> str | None:
    if comparison.low is None or comparison.high is None:
        return None
    low = amount(comparison.low, comparison.is_share, True).removesuffix(" points")
    return f"{low} to {amount(comparison.high, comparison.is_share, True)}"


def p_value(p: float | None) -> str:
    return "none" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def answer(document: Results, analysed: Analysed) -> str:
    primary = [each for each in analysed.comparisons if each.primary and each.difference is not None]
    sentence = _compared(primary, analysed) if primary else _not_compared(document, analysed)
    caveats = {
        "with a scripted model": document.scripted,
        "in a trial that is no result of the study": document.diagnostic,
        "so far": document.state == "open",
        "in an abandoned run": document.abandoned is not None,
    }
    sentence = ", ".join([*(text for text, holds in caveats.items() if holds), sentence])
    return f"{sentence[0].upper()}{sentence[1:]}."


def _not_compared(document: Results, analysed: Analysed) -> str:
    if len(document.arms) > 1:
        waiting = any(arm.answered for arm in document.arms.values())
        why = "no review has scored a pair of answers" if waiting else "no pair of episodes has both values"
        return f"there is no comparison of {analysed.design.primary!r}, because {why}"
    ((name, arm),) = document.arms.items()
    return f"the only arm, {name}, {outcomes_in_words(arm)}, with none to compare it to"


def outcomes_in_words(arm: Tally) -> str:
    """Such as "passed 2 of 3 episodes". One with no verdict is named apart, and is never among the 3."""
    scored = arm.passed + arm.failed
    apart = {
        f"{arm.answered:,} answered with no pass or fail": arm.answered and arm.passed,
        f"{arm.error:,} ended in an error": arm.error,
        f"{arm.pending:,} did not finish": arm.pending,
    }
    rest = all_of([text for text, holds in apart.items() if holds]) if any(apart.values()) else ""
    if arm.answered and not arm.passed:
        # A review has the last word here, so "passed 0" would mislead.
        done = f"answered {arm.answered:,} of {counted(arm.answered + arm.failed, 'episode')}"
    elif scored:
        done = f"passed {arm.passed:,} of {counted(scored, 'scored episode' if rest else 'episode')}"
    else:
        return f"has no scored episode ({rest})"
    return f"{done} (another {rest})" if rest else done


def _compared(primary: list[Comparison], analysed: Analysed) -> str:
    """Leads with the best arm that is significant, or else the best, and hides no other that is."""
    lead, *others = sorted(primary, key=lambda each: (not _is_significant(each), -_gain(each)))
    ahead = _gain(lead) - max(map(_gain, others), default=0)
    rank = "joint best" if abs(ahead) < 1e-9 else "the best" if ahead > 0 else "one"
    who = f"arm {lead.arm}" + (f", {rank} of {len(primary)}," if others else "")
    means = f"{amount(lead.arm_mean, lead.is_share)} against {amount(lead.baseline_mean, lead.is_share)}"
    bounds, clusters = interval(lead), counted(lead.clusters, "cluster")
    spread = f"95% interval {bounds}, {clusters}" if bounds else f"{clusters}, no interval"
    figures = f"{amount(lead.difference, lead.is_share, True)}; {spread}"
    verdict = _verdict(lead, analysed.design.exploratory, len(primary))
    rest = [f"; {e.arm} was significantly {_side(e)}{_doubt(e)}" for e in others if _is_significant(e)]
    label = f"{lead.label[:-1]}; " if lead.label.endswith(")") else f"{lead.label} ("
    told = f"{who} had {means} for {lead.baseline} in {label}{figures})"
    return f"{told}, {verdict}{_doubt(lead)}{''.join(rest)}"


def corrected_p(comparison: Comparison) -> float | None:
    return comparison.p if comparison.p_holm is None else comparison.p_holm


def _is_significant(comparison: Comparison) -> bool:
    return (p := corrected_p(comparison)) is not None and p <= LEVEL


def _gain(comparison: Comparison) -> float:
    return (comparison.difference or 0) * (1 if comparison.better == "higher" else -1)


def _side(comparison: Comparison) -> str:
    return "better" if _gain(comparison) > 0 else "worse"


def lacking(comparison: Comparison) -> str:
    """Empty if no value is missing."""
    sides = {comparison.arm: comparison.arm_missing, comparison.baseline: comparison.baseline_missing}
    return " and ".join(
        f"{counted(count, 'value')} missing in {arm}" for arm, count in sides.items() if count
    )


def _doubt(comparison: Comparison) -> str:
    """An arm that breaks down on the hard tasks looks good on those that are left."""
    if not (missing := lacking(comparison)):
        return ""
    worst, best = comparison.worst_case, comparison.best_case
    if worst is None or best is None or worst * best <= 0:
        return f", though the {missing} could reverse that"
    return f", with {missing}"


def _verdict(lead: Comparison, exploratory: bool, arms: int) -> str:
    if (p := corrected_p(lead)) is None:
        return "which is exploratory and not tested" if exploratory else "which was not tested"
    stated = f"{'Holm-corrected ' * (arms > 1)}p {'< 0.001' if p < 0.001 else f'= {p_value(p)}'}"
    if p <= LEVEL:
        return f"which is {_side(lead)} by more than chance explains ({stated})"
    if lead.difference == 0:
        return "which does not show that the arms are equal"
    if smallest_p(lead.clusters) * arms > LEVEL:
        return f"but so few clusters cannot tell any difference from chance ({stated})"
    return f"which chance alone could explain ({stated})"


def power_in_words(power: Power) -> Iterator[str]:
    design = f"`{power.primary}` is compared over {clusters_in_words(power.clusters, power.cluster_by)}."
    if power.exploratory:
        yield f"{design} The study is exploratory, so nothing is tested."
    else:
        corrected = f", or {power.smallest_p_holm:.2g} after Holm's correction for {power.compared_arms} arms"
        smallest = f"{power.smallest_p:.2g}" + corrected * (power.compared_arms > 1)
        yield f"{design} The smallest possible p is {smallest}."
    if power.detectable_deviations is not None:
        yield (
            f"An effect of about {power.detectable_deviations:g} standard deviations of the clusters' "
            f"differences would be found {POWER:.0%} of the time, if they are normal."
        )
    if power.detectable_share is not None:
        yield (
            f"That is {power.detectable_share * 100:.0f} points if the deviation is "
            f"{SHARE_DEVIATION * 100:.0f}, as when a cluster is one pair and one pair in four disagrees."
        )
    if power.decision:
        yield f"Decision rule: {power.decision}"


def clusters_in_words(count: int, by: str) -> str:
    return counted(count, "cluster") + (" of tasks" if by == "cluster" else f" by {by}")
