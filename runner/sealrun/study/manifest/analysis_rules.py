"""The rules of the keys under `analysis`."""

from collections.abc import Mapping

from sealrun.study.clusters import default_clustering, objection
from sealrun.study.manifest.analysis import DecisionRule, Threshold
from sealrun.study.manifest.root import Manifest
from sealrun.study.measures import Measure, planned_measures
from sealrun.study.reading.document import Document, Place
from sealrun.study.reading.problems import shown, suggest

# The keys that decide which measures and clusters a study has.
_SOURCES = ("tasks", "user", "review", "prices", "chain", "profiles", "arms", "baseline", "analysis")


def check_analysis(manifest: Manifest, document: Document) -> None:
    if not all(document.sound((key,)) for key in _SOURCES):
        return
    plan, measures = manifest.analysis, planned_measures(manifest)
    # A study that only a review judges need not name a primary measure, unless a rule rests on it.
    if "primary" in plan.model_fields_set or plan.decision:
        _compared(manifest, plan.primary, measures, document, ("analysis", "primary"))
    for index, name in enumerate(plan.lower_is_better):
        place: Place = ("analysis", "lower_is_better", index)
        if _known(name, measures, document, place) and not name.startswith(("score:", "review:")):
            document.report(place, f"{shown(name)} has a fixed direction. List only scores here.")
    _clusters(manifest, document)
    if plan.decision:
        _decision(manifest, plan.decision, measures, document)


def _known(name: str, measures: Mapping[str, Measure], document: Document, place: Place) -> bool:
    if name in measures:
        return True
    fix = suggest(name, measures)
    if name == "cost":
        fix = "Add `prices`."
    elif name.startswith("score:") and not any(each.startswith("score:") for each in measures):
        fix = "Give that command check `score: true`."
    elif name.startswith("audit:"):
        fix = "An audit is not blind, so it decides nothing. Use a rubric under `review`."
    document.report(place, f"this study has no measure {shown(name)}. {fix}")
    return False


def _compared(
    manifest: Manifest, name: str, measures: Mapping[str, Measure], document: Document, place: Place
) -> None:
    if not _known(name, measures, document, place):
        return
    rule = manifest.analysis.decision
    needed = [manifest.baseline_arm, *([rule.arm] if rule and rule.arm else [])]
    for arm in (arm for arm in needed if arm in manifest.arms and not measures[name].covers(arm)):
        document.report(place, f"the rubric of {shown(name)} leaves out {shown(arm)}. Add it to its `arms`.")


def _clusters(manifest: Manifest, document: Document) -> None:
    choice, usual = manifest.analysis.cluster, default_clustering(manifest)
    if choice and (why := objection(manifest, choice)):
        message = f"the study cannot be clustered by `{choice}`: {why}. Use `{usual}`, or remove the key."
        document.report(("analysis", "cluster"), message)
    named = [index for index, task in enumerate(manifest.tasks) if task.cluster]
    if manifest.chain and named and not choice:
        message = f"a task's `cluster` cannot split a chain, so the clusters are {usual}s. Remove it."
        document.warn(("tasks", named[0], "cluster"), message)


def _decision(
    manifest: Manifest, rule: DecisionRule, measures: Mapping[str, Measure], document: Document
) -> None:
    place: Place = ("analysis", "decision")
    others = [arm for arm in manifest.arms if arm != manifest.baseline_arm]
    if not others:
        document.report(place, "a decision needs a second arm. Add one, or remove `decision`.")
    elif rule.arm is None and len(others) > 1:
        document.report(place, f"the rule does not say which arm it is about. Add, say, `arm: {others[0]}`.")
    elif rule.arm is not None and rule.arm not in others:
        fault = "is the baseline" if rule.arm in manifest.arms else "is not an arm"
        document.report((*place, "arm"), f"{shown(rule.arm)} {fault}. {suggest(rule.arm, others)}")
    _threshold(manifest, rule, measures.get(manifest.analysis.primary), document, place)
    for name, guard in rule.guards.items():
        _compared(manifest, name, measures, document, (*place, "guards", name))
        _threshold(manifest, guard, measures.get(name), document, (*place, "guards", name))


def _threshold(
    manifest: Manifest, threshold: Threshold, measure: Measure | None, document: Document, place: Place
) -> None:
    if threshold.min_gain is not None and threshold.max_loss is not None:
        document.report((*place, "max_loss"), "there are both `min_gain` and `max_loss`. Keep only one.")
    if threshold.by == "interval" and manifest.analysis.exploratory:
        document.report((*place, "by"), "an exploratory study tests nothing. Write `by: estimate`.")
    elif threshold.by == "interval" and threshold.max_loss == 0:
        fix = "Give a margin, or write `by: estimate`."
        document.report((*place, "max_loss"), f"only a gain can rule out every loss by the interval. {fix}")
    if measure and measure.bounds and not threshold.relative:
        span, key = measure.bounds[1] - measure.bounds[0], "max_loss" if threshold.least < 0 else "min_gain"
        if abs(threshold.least) > span:
            fix = "Write 5 points as 0.05." if measure.is_share else "Give a smaller margin."
            document.report((*place, key), f"{shown(measure.name)} can differ by at most {span}. {fix}")
