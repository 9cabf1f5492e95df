"""One verdict, which the interval, the test and the rule cannot contradict."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealrun.study.factors.design import named_mixes
from sealrun.study.frozen.rule_versions import FIRST_RULES
from tests.support.outcomes import analysed, paired, tasks

SECONDS = {"primary": "seconds"}


def timed(ratios, state=None, **analysis):
    arms = {"a": [{"seconds": 10.0}] * len(ratios), "b": [{"seconds": 10 * ratio} for ratio in ratios]}
    return analysed(arms, analysis=SECONDS | analysis, state=state)


@pytest.mark.parametrize(
    ("counts", "kind", "low", "high", "more"),
    [
        ((13, 4, 33), "helps", 0.000684, 0.349527, None),
        ((4, 13, 33), "hurts", -0.349527, -0.000684, None),
        ((0, 0, 36), "no_difference", -0.097394, 0.097394, None),
        ((9, 0, 291), "no_difference", 0.008610, 0.056184, None),
        ((0, 1, 39), "unknown", -0.131586, 0.072158, 45),
        ((0, 0, 12), "unknown", -0.264648, 0.264648, 25),
    ],
)
def test_a_verdict_follows_from_its_interval(counts, kind, low, high, more):
    verdict = analysed(paired(*counts)).verdict
    assert (verdict.kind, verdict.more_tasks) == (kind, more)
    assert (verdict.low, verdict.high) == pytest.approx((low, high), abs=1e-6)


def test_errors_widen_the_interval_and_are_named_as_what_blocks_it():
    verdict = analysed({"a": "FFFFFFPPPPPPP", "b": "PPPPPPPEEEEEE"}).verdict
    assert (verdict.kind, verdict.on_these_tasks, verdict.blocked_by_missing) == ("unknown", "unknown", True)
    assert (verdict.low, verdict.high) == pytest.approx((-0.540928, 0.748655), abs=1e-6)


def test_the_better_of_two_arms_shares_the_level_unless_the_rule_named_it():
    arms = {"a": "F" * 7, "b": "F" * 7, "c": "P" * 6 + "F"}
    verdict = analysed(arms).verdict
    assert (verdict.arm, verdict.kind, verdict.low) == ("c", "unknown", pytest.approx(-0.031375, abs=1e-6))
    named = analysed(arms, analysis={"decision": {"arm": "c"}})
    assert (named.verdict.kind, named.decision.met, named.comparisons[1].p_holm) == ("helps", True, 1 / 32)


@pytest.mark.parametrize(("scope", "kind"), [("general", "unknown"), ("these_tasks", "helps")])
def test_repetitions_settle_these_tasks_and_meet_a_rule_only_in_that_scope(scope, kind):
    arms = {"a": "F" * 10 + "P" * 5, "b": "P" * 15}
    found = analysed(arms, tasks=tasks(3), repetitions=5, analysis={"scope": scope, "decision": {}})
    assert (found.verdict.kind, found.verdict.on_these_tasks, found.verdict.in_general) == (
        kind,
        "helps",
        "unknown",
    )
    assert (found.comparisons[0].p_these_tasks, found.decision.met) == (2 / 2**10, kind == "helps")


def test_a_chain_flips_whole():
    (found,) = analysed({"a": "F" * 12, "b": "P" * 12}, tasks=tasks(4), repetitions=3, chain=True).comparisons
    assert found.p_these_tasks == 2 / 2**3


@pytest.mark.parametrize("state", [{"state": "open"}, {"abandoned": ""}, {"diagnostic": True}])
def test_an_unfinished_run_has_no_verdict(state):
    verdict = analysed(paired(20, 0, 0), state=state).verdict
    assert (verdict.kind, verdict.on_these_tasks) == ("unknown", "unknown")


def test_time_is_compared_as_a_ratio():
    found = timed([1.1, 1.3, 0.9, 1.5, 1.2, 1.25, 1.05, 1.4])
    each = found.comparisons[0]
    assert (each.ratio, each.ratio_low, each.ratio_high) == pytest.approx(
        (1.198491, 1.042808, 1.379462), abs=1e-6
    )
    assert (each.p, found.verdict.kind, found.verdict.ratio) == (1 / 32, "hurts", each.ratio)
    assert found.verdict.low == pytest.approx(each.ratio_low - 1)


def test_a_single_zero_has_no_ratio_and_a_missing_time_no_verdict():
    assert timed([0, 0.5, 0.6, 0.7, 0.8, 0.9]).comparisons[0].ratio is None
    arms = {"a": [{"seconds": 9.0}] * 9, "b": [{"seconds": 1.0 + n} for n in range(8)] + ["E"]}
    verdict = analysed(arms, analysis=SECONDS).verdict
    assert (verdict.kind, verdict.low, verdict.blocked_by_missing) == ("unknown", None, True)


def test_one_costly_task_is_not_hidden_by_the_typical_ratio():
    found = timed([0.9 + n / 1000 for n in range(39)] + [40], decision={"max_loss": 0.5, "relative": True})
    assert found.comparisons[0].ratio_high < 1.5
    assert (found.verdict.high, found.decision.met) == (pytest.approx(0.896025), False)


def test_a_typical_gain_with_a_higher_total_is_no_verdict():
    verdict = timed([0.5 + n / 1000 for n in range(39)] + [25]).verdict
    assert (verdict.kind, verdict.on_these_tasks, verdict.p < 0.05) == ("unknown", "unknown", True)


def test_an_old_freezes_gain_is_still_shown_by_its_own_test_but_no_guard_is():
    def met(arms, rule, **keys):
        return analysed(arms, analysis={"decision": rule}, **keys).decision.met

    steady, keys = {"a": "F" * 50, "b": "PFFFFPPFFF" * 5}, {"tasks": tasks(10), "repetitions": 5}
    assert (met(steady, {}, state={"rules": FIRST_RULES}, **keys), met(steady, {}, **keys)) == (True, False)
    assert not met(paired(0, 1, 19), {"max_loss": 0.2}, state={"rules": FIRST_RULES})


@pytest.mark.parametrize("scope", ["general", "these_tasks"])
def test_no_direction_is_given_against_the_figures_beside_it(scope):
    grouped = [*tasks(30, cluster="big"), *tasks(40)[30:]]
    verdict = analysed(paired(30, 10, 0), tasks=grouped, analysis={"scope": scope}).verdict
    ahead = "helps" if verdict.arm_mean > verdict.baseline_mean else "hurts"
    assert (verdict.kind, {verdict.on_these_tasks, verdict.in_general}) == (ahead, {ahead, "unknown"})


def test_an_old_freezes_rule_still_speaks_of_the_mean():
    arms = {
        "a": [{"seconds": s} for s in [100.0] * 11 + [1.0]],
        "b": [{"seconds": 50.0 + n} for n in range(12)],
    }
    keys = {"analysis": SECONDS | {"decision": {"max_loss": 0.1, "relative": True}}}
    old, new = analysed(arms, state={"rules": FIRST_RULES}, **keys), analysed(arms, **keys)
    assert (old.decision.met, old.verdict.kind, old.verdict.ratio) == (True, "helps", None)
    assert (new.decision.met, new.verdict.kind) == (False, "unknown")


def test_a_factor_is_judged_on_every_arm():
    arms = dict(zip(named_mixes("ab"), ["F" * 12, "P" * 9 + "FFF", "F" * 12, "P" * 12], strict=True))
    a, b = analysed(arms, factors={name: {"files": name} for name in "ab"}).effects
    assert (a.difference, a.finding.kind, b.difference, b.finding.kind) == (0.875, "helps", 0.125, "unknown")
    assert (a.low, a.high) == pytest.approx((0.368643, 0.972570), abs=1e-6)
    assert a.finding.low < a.low


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["FP"] * 6 + ["PP", "PF", "EP", "FE"]), min_size=2, max_size=24).filter(
        lambda p: len(p) % 2 == 0
    ),
    st.sampled_from(["general", "these_tasks"]),
    st.booleans(),
)
def test_nothing_disagrees_and_the_order_of_tasks_changes_nothing(pairs, scope, flipped):
    def result(order):
        arms = dict(
            zip(
                "ab",
                ["".join(side) for side in zip(*order, strict=True)][:: -1 if flipped else 1],
                strict=True,
            )
        )
        return analysed(
            arms, tasks=tasks(len(order) // 2), repetitions=2, analysis={"scope": scope, "decision": {}}
        )

    found = result(pairs)
    verdict = found.verdict
    assert result(pairs[::-1]).verdict == verdict
    assert found.decision.met == (verdict.kind == "helps")
    if verdict.low is not None:
        assert (verdict.low > 0, verdict.high < 0) == (verdict.kind == "helps", verdict.kind == "hurts")
