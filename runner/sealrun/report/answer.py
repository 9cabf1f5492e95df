"""The study's answer in one sentence, and comparisons in words."""

from sealrun.analysis.records import Analysed, Comparison
from sealrun.report.text import counted
from sealrun.scoring.document import Results

LEVEL = 0.05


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
        why = "the answers await a review" if waiting else "no pair of episodes has both values"
        return f"there is no comparison of `{analysed.design.primary}`, because {why}"
    ((name, arm),) = document.arms.items()
    done = f"answered {arm.answered:,}" if arm.answered else f"passed {arm.passed:,}"
    return f"the only arm, {name}, {done} of {counted(arm.planned, 'episode')}, with none to compare it to"


def _compared(primary: list[Comparison], analysed: Analysed) -> str:
    best = max(primary, key=lambda each: (each.difference or 0) * (1 if each.better == "higher" else -1))
    who = f"arm {best.arm}" + (f", the best of {len(primary)}," if len(primary) > 1 else "")
    means = f"{amount(best.arm_mean, best.is_share)} against {amount(best.baseline_mean, best.is_share)}"
    bounds, clusters = interval(best), counted(best.clusters, "cluster")
    spread = f"95% interval {bounds}, {clusters}" if bounds else f"{clusters}, no interval"
    figures = f"{amount(best.difference, best.is_share, True)}; {spread}"
    missing = best.arm_missing + best.baseline_missing
    figures += f"; {counted(missing, 'value')} missing" if missing else ""
    verdict = _verdict(best, analysed.design.exploratory, len(primary) > 1)
    return f"{who} had {means} for {best.baseline} in {best.label} ({figures}), {verdict}"


def _verdict(best: Comparison, exploratory: bool, several: bool) -> str:
    p = best.p if best.p_holm is None else best.p_holm
    if exploratory or p is None:
        return "which is exploratory and not tested" if exploratory else "which was not tested"
    stated = f"{'Holm-corrected ' * several}p {'< 0.001' if p < 0.001 else f'= {p_value(p)}'}"
    if p <= LEVEL:
        is_better = ((best.difference or 0) > 0) == (best.better == "higher")
        return f"which is {'better' if is_better else 'worse'} by more than chance explains ({stated})"
    if best.difference == 0:
        return "which does not show that the arms are equal"
    if 2 ** (1 - best.clusters) > LEVEL:
        return f"but so few clusters cannot tell any difference from chance ({stated})"
    return f"which chance alone could explain ({stated})"
