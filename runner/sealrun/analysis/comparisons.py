"""Compares each arm with the baseline, in every measure."""

from collections.abc import Sequence

from sealrun.analysis.decision import decide
from sealrun.analysis.observations import Observed, observe
from sealrun.analysis.pairing import Pair, clustered, filled, mean, pair_up, slots
from sealrun.analysis.records import Analysed, ClusterDifference, Comparison, Design
from sealrun.analysis.signflip import holm, sign_flip
from sealrun.judging.records import ReviewResult
from sealrun.scoring.document import Results
from sealrun.study.manifest.analysis import Analysis, clustering
from sealrun.study.manifest.root import Manifest


def analyse(manifest: Manifest, document: Results, reviews: Sequence[ReviewResult]) -> Analysed:
    """Compare each arm with the baseline in every measure, and apply the decision rule."""
    plan, baseline, places = manifest.analysis, document.baseline, slots(manifest, document)
    observed = observe(manifest, document, reviews) if len(document.arms) > 1 else []
    comparisons: list[Comparison] = []
    for each in sorted(observed, key=lambda each: each.measure.name != plan.primary):
        covers = each.measure.covers
        arms = [arm for arm in document.arms if arm != baseline and covers(arm) and covers(baseline)]
        family = [_compare(pair_up(places, each, arm, baseline), each, arm, baseline, plan) for arm in arms]
        comparisons += _corrected(family) if each.measure.name == plan.primary else family
    by = clustering(manifest)
    return Analysed(
        design=Design(
            cluster_by=by,
            clusters=len({place.cluster for place in places}),
            one_chain=by == "repetition",
            primary=plan.primary,
            exploratory=plan.exploratory,
        ),
        comparisons=tuple(comparisons),
        decision=decide(manifest, document, places, {each.measure.name: each for each in observed}),
    )


def _compare(
    pairs: Sequence[Pair], observed: Observed, arm: str, baseline: str, plan: Analysis
) -> Comparison:
    measure, clusters = observed.measure, clustered(pairs)
    differences = [cluster.difference for cluster in clusters]
    test = sign_flip(differences) if clusters else None
    complete = [(own, other) for _, own, other in pairs if own is not None and other is not None]
    above, below = sum(a > b for a, b in complete), sum(a < b for a, b in complete)
    wins, losses = (above, below) if measure.better == "higher" else (below, above)
    is_whole = len(complete) == len(pairs)
    return Comparison(
        arm=arm,
        baseline=baseline,
        measure=measure.name,
        label=measure.label,
        is_share=measure.is_share,
        better=measure.better,
        primary=measure.name == plan.primary,
        difference=mean(differences),
        arm_mean=mean([cluster.arm for cluster in clusters]),
        baseline_mean=mean([cluster.baseline for cluster in clusters]),
        low=test.low if test else None,
        high=test.high if test else None,
        reason=test.reason if test else "no pair has both values",
        p=test.p if test and observed.testable and not plan.exploratory else None,
        p_holm=None,
        exact=test.exact if test else True,
        clusters=len(clusters),
        pairs=len(complete),
        wins=wins,
        ties=len(complete) - wins - losses,
        losses=losses,
        by_cluster=tuple(
            ClusterDifference(cluster=each.name, pairs=each.pairs, difference=each.difference)
            for each in clusters
        ),
        arm_missing=sum(pair.arm is None for pair in pairs),
        baseline_missing=sum(pair.baseline is None for pair in pairs),
        worst_case=None if is_whole else _extreme(pairs, observed, favour_arm=False),
        best_case=None if is_whole else _extreme(pairs, observed, favour_arm=True),
    )


def _extreme(pairs: Sequence[Pair], observed: Observed, favour_arm: bool) -> float | None:
    whole = filled(pairs, observed, favour_arm)
    return None if whole is None else mean([cluster.difference for cluster in clustered(whole)])


def _corrected(family: Sequence[Comparison]) -> list[Comparison]:
    # An arm with no data stays in the family, so that losing it does not help the others.
    adjusted = holm([1.0 if each.p is None else each.p for each in family])
    return [
        each if each.p is None else each.model_copy(update={"p_holm": p})
        for each, p in zip(family, adjusted, strict=True)
    ]
