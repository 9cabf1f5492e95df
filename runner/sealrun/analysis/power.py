"""What a design can detect, before anything is run."""

import math
from statistics import NormalDist

from sealrun.analysis.decision import rule_in_words, unseen_loss
from sealrun.analysis.signflip import LEAST_CLUSTERS, LEVEL, smallest_p
from sealrun.base.records import Record
from sealrun.study.manifest.analysis import ClusterBy, cluster_namer, clustering
from sealrun.study.manifest.root import Manifest
from sealrun.study.measures import planned_measures

POWER = 0.8
# Of a cluster's difference in a share, if it is one pair and one pair in four disagrees.
SHARE_DEVIATION = 0.5
_MORE = {
    "cluster": "tasks in new clusters",
    "profile": "profiles",
    "task": "tasks (repetitions add no clusters)",
    "repetition": "repetitions",
}


class Power(Record):
    """What a study's design can show in its primary measure."""

    primary: str
    exploratory: bool
    cluster_by: ClusterBy
    # Those that have the primary measure.
    clusters: int
    # Arms that are compared with the baseline in it.
    compared_arms: int
    smallest_p: float
    # Holm's correction for the arm with the lowest p.
    smallest_p_holm: float
    can_be_significant: bool
    # The least effect that is found 80% of the time, in standard deviations of the clusters' differences.
    detectable_deviations: float | None
    # The same as a difference of shares, if that deviation is 0.5. Null for other measures.
    detectable_share: float | None
    decision: str | None
    warnings: tuple[str, ...]


def power(manifest: Manifest) -> Power | None:
    """Work out from the manifest alone what the study can detect. None if there is nothing to compare."""
    if len(manifest.arms) < 2:
        return None
    plan, measures = manifest.analysis, planned_measures(manifest)
    measure, name = measures.get(plan.primary), cluster_namer(manifest)
    tasks = measure.tasks if measure else [task.id for task in manifest.tasks]
    repetitions = range(1, manifest.repetitions + 1)
    clusters = len({name(p, task, r) for p in manifest.profiles for task in tasks for r in repetitions})
    arms = max(1, sum(measure is None or measure.covers(arm) for arm in manifest.arms) - 1)
    effect = None if plan.exploratory or measure is None else detectable(clusters, arms)
    warnings = []
    if measure is None:
        warnings.append("No task is judged, so nothing answers the question. Set `analysis.primary`.")
    elif effect is None and not plan.exploratory:
        needed = max(LEAST_CLUSTERS, math.ceil(math.log2(2 * arms / LEVEL)))
        warnings.append(
            f"No outcome could reach significance: that takes {needed} clusters, and the study has "
            f"{clusters}. Add {_MORE[clustering(manifest)]}, or set `analysis: {{exploratory: true}}`."
        )
    thresholds = [plan.decision, *plan.decision.guards.values()] if plan.decision else []
    if clusters < LEAST_CLUSTERS and any(each.by == "interval" for each in thresholds):
        warnings.append(f"The decision rule cannot be met: an interval takes {LEAST_CLUSTERS} clusters.")
    named = {plan.primary: plan.decision, **plan.decision.guards} if plan.decision else {}
    warnings += [
        f"The rule on `{key}` can be met only by a gain: {clusters} clusters cannot rule out its `max_loss`."
        for key, each in named.items()
        if each.by == "interval" and key in measures and measures[key].is_share
        if clusters and 0 < -each.least <= unseen_loss(clusters)
    ]
    return Power(
        primary=plan.primary,
        exploratory=plan.exploratory,
        cluster_by=clustering(manifest),
        clusters=clusters,
        compared_arms=arms,
        smallest_p=smallest_p(clusters),
        smallest_p_holm=min(1.0, smallest_p(clusters) * arms),
        can_be_significant=effect is not None,
        detectable_deviations=effect,
        detectable_share=effect * SHARE_DEVIATION if effect and measure and measure.is_share else None,
        decision=rule_in_words(manifest),
        warnings=tuple(warnings),
    )


def detectable(clusters: int, arms: int) -> float | None:
    """The least effect that is found 80% of the time. None if no outcome is significant.

    It is in standard deviations of the clusters' differences, which are taken to be normal.
    """
    level, quantile = LEVEL / arms, NormalDist().inv_cdf
    # How many of the most extreme sign patterns are significant in one tail.
    extreme = int(level / smallest_p(clusters))
    if not extreme:
        return None
    unanimous = quantile(POWER ** (1 / clusters))
    if extreme == 1 and smallest_p(clusters) < smallest_p(clusters - 1):
        return round(unanimous, 2)
    # The t test's power at the level that the patterns attain, with the usual correction for a small sample.
    critical = quantile(1 - extreme * smallest_p(clusters) / 2)
    return round((critical + quantile(POWER)) / math.sqrt(clusters - critical**2 / 2), 2)
