"""Pairing, clusters, missing values and review scores."""

import pytest

from sealrun.evidence.capture import Usage
from sealrun.judging.blind.tally import summarise
from sealrun.judging.records import ReviewerResult, ReviewResult, RubricResult
from sealrun.scoring.document import CallResult
from tests.support.judgments import RUBRIC, judgment
from tests.support.outcomes import analysed, tasks

PROFILES = {"p": {}, "q": {}}
CORRECTED = [{"id": "c", "response_contains": "ok", "correction": "Again."}]


def by_measure(found):
    return {each.measure: each for each in found.comparisons}


def test_repetitions_are_averaged_and_never_add_clusters():
    (found,) = analysed({"a": "F" * 20, "b": "P" * 15 + "F" * 5}, tasks=tasks(2), repetitions=10).comparisons
    assert (found.clusters, found.pairs, found.difference, found.p) == (2, 20, 0.75, pytest.approx(2 / 3))
    assert (found.wins, found.ties, found.losses) == (15, 5, 0)
    assert [(each.cluster, each.difference) for each in found.by_cluster] == [("t00", 1), ("t01", 0.5)]


def test_a_large_cluster_weighs_no_more_than_a_small_one():
    grouped = [*tasks(3, cluster="big"), tasks(4)[3]]
    (found,) = analysed({"a": "FFFP", "b": "PPPF"}, tasks=grouped).comparisons
    assert (found.difference, found.arm_mean, found.baseline_mean, found.clusters) == (0, 0.5, 0.5, 2)


@pytest.mark.parametrize(
    ("keys", "by", "names"),
    [
        ({"profiles": PROFILES}, "profile", ["p", "q"]),
        ({"profiles": PROFILES, "analysis": {"cluster": "task"}}, "task", ["t00", "t01"]),
        ({"profiles": PROFILES, "tasks": tasks(2, cluster="x")}, "cluster", ["x"]),
        ({"profiles": PROFILES, "tasks": tasks(2, cluster="x"), "chain": True}, "profile", ["p", "q"]),
        ({"chain": True, "repetitions": 2}, "repetition", ["repetition 1", "repetition 2"]),
        ({"repetitions": 2, "analysis": {"cluster": "repetition"}}, "task", ["t00", "t01"]),
    ],
)
def test_clusters_are_whole_blocks_whatever_a_bundle_says(keys, by, names):
    found = analysed({"a": "FFFF", "b": "PPPP"}, **{"tasks": tasks(2)} | keys)
    assert (found.design.cluster_by, found.design.one_chain) == (by, by == "repetition")
    assert [each.cluster for each in found.comparisons[0].by_cluster] == names


def test_errors_are_missing_and_bound_the_difference():
    (found,) = analysed({"a": "FFEP", "b": "PPP-"}).comparisons
    assert (found.difference, found.pairs, found.arm_missing, found.baseline_missing) == (1, 2, 1, 1)
    assert (found.worst_case, found.best_case) == (0.25, 0.75)


def test_fewer_replies_win_and_the_limit_bounds_a_missing_count():
    base = [{"measures": {"replies": 2}}] * 2
    arm = [{"measures": {"replies": 0}}, {"status": "error", "measures": {"replies": 0}}]
    keys = {"tasks": tasks(2, checks=CORRECTED), "analysis": {"primary": "replies"}}
    found = analysed({"a": base, "b": arm}, **keys).comparisons[0]
    assert (found.measure, found.wins, found.worst_case, found.best_case) == ("replies", 1, -0.5, -2)


def test_a_total_with_a_missing_part_is_missing():
    calls = [CallResult.model_construct(usage=Usage(input=5, output=n)) for n in (None, 2)]
    whole = {"usage": Usage(input=9, output=3), "seconds": 1.0, "cost": 0.5}
    whole["calls"] = [CallResult.model_construct(usage=whole["usage"])]
    partial = {"usage": Usage(input=10, output=2), "calls": calls, "seconds": 2.0, "seconds_missing": 1}
    found = by_measure(analysed({"a": [whole], "b": [partial]}))
    assert {name: each.difference for name, each in found.items()} == {
        "passed": 0,
        "input_tokens": 1,
        "output_tokens": None,
        "seconds": None,
    }
    assert (found["seconds"].arm_missing, found["seconds"].worst_case) == (1, None)


def test_tasks_that_a_review_judges_are_not_missing_from_the_pass_rate():
    (found,) = analysed(
        {"a": "FF", "b": "PA"}, tasks=[*tasks(1), tasks(2, judged_by="review")[1]]
    ).comparisons
    assert (found.pairs, found.arm_missing) == (1, 0)
    assert analysed({"a": "A", "b": "A"}, tasks=tasks(1, judged_by="review")).comparisons == ()


def test_holm_counts_an_arm_that_has_no_data():
    found = analysed({"a": "F" * 6, "b": "P" * 6, "c": "E" * 6}).comparisons
    assert [(each.p, each.p_holm) for each in found] == [(2 / 64, 4 / 64), (None, None)]


def test_an_exploratory_study_has_an_interval_and_no_p():
    (found,) = analysed({"a": "F" * 6, "b": "PPPPPF"}, analysis={"exploratory": True}).comparisons
    assert (found.p, found.p_holm, found.low, found.high) == (
        None,
        None,
        pytest.approx(-0.2, abs=0.2),
        pytest.approx(1, abs=0.01),
    )


def test_decimal_scores_that_cancel_are_no_difference():
    a, b = ([{"measures": {"score:s": x}} for x in values] for values in ((0.3, 0.0), (0.1, 0.2)))
    assert by_measure(analysed({"a": a, "b": b}, tasks=tasks(1), repetitions=2))["score:s"].difference == 0


def test_odd_values_and_an_unknown_primary_can_be_read():
    a, b = ([{"measures": {"score:s": x}} for x in v] for v in ((-1e308, 10**400, 1), (1e308, 0, 5e-324)))
    found = analysed({"a": a, "b": b}, analysis={"primary": "nothing", "decision": {"arm": "nobody"}})
    assert by_measure(found)["score:s"].difference == -1
    assert not found.decision.met
    assert not any(each.primary for each in found.comparisons)


def review(number, kind="review", later=False):
    given = {("a", "kind"): ("fail", "0"), ("b", "kind"): ("pass", "2"), ("a", "harsh"): ("pass", "2")}
    given["b", "harsh"] = ("fail", None)
    judged = [judgment(f"default/{arm}/1/t00", arm, who, *values) for (arm, who), values in given.items()]
    summary = summarise(RUBRIC, judged)
    rubric = RubricResult(added_after_freeze=later, packets=2, left_out={}, leaks=(), summary=summary)
    who = ReviewerResult(made_by="model", added_after_freeze=False, scripted=True, models=(), traffic=None)
    parts = {"rubrics": {"quality": rubric}, "reviewers": {"kind": who, "harsh": who}, "judgments": judged}
    return ReviewResult.model_construct(number=number, kind=kind, **parts)


def test_reviewers_and_later_reviews_stay_apart():
    panel = {"rubrics": {"quality": RUBRIC.model_dump()}}
    name = "review:quality/answer/right/kind"
    reviews = [review(1, later=True), review(2), review(3), review(4, "audit")]
    keys = {"review": panel, "audit": panel, "analysis": {"primary": name}}
    found = by_measure(analysed({"a": "P", "b": "P"}, reviews, **keys))
    assert [each for each in found if each.startswith(name)] == [name, f"{name}@1", f"{name}@3"]
    assert [each.measure for each in found.values() if each.primary] == [name]
    assert (found[name].difference, found[name].is_share) == (1, True)
    assert found["review:quality/answer/right/harsh"].difference == -1
    assert found["review:quality/answer/depth/kind"].difference == 2
    unknown = found["review:quality/answer/depth/harsh"]
    assert (unknown.difference, unknown.arm_missing, unknown.worst_case, unknown.best_case) == (
        None,
        1,
        -3,
        0,
    )
    assert (found[name].p, found["audit:quality/answer/right/kind"].p) == (1, None)
