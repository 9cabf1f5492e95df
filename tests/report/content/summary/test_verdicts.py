"""The first screen says what the verdict does, in counts that are right, and advises no more than that."""

import pytest

from sealrun.analysis.comparisons import analyse
from sealrun.errors import InputError
from sealrun.report.content.summary.baseline import with_baseline
from sealrun.report.content.summary.grid import task_grid
from sealrun.report.content.summary.records import Bar, Chart
from sealrun.report.content.summary.text_chart import text_chart
from sealrun.report.content.summary.treatments import Treatment
from sealrun.report.content.summary.verdicts import Teller
from sealrun.study.frozen.looks import planned_looks
from sealrun.study.frozen.schedule import make_schedule
from tests.support.outcomes import analysed, made, paired, tasks
from tests.support.study_folder import TASK

GROUPS = {"x1": "x0", "y1": "y0"}


def told(arms, is_planned=True, **keys):
    manifest, document = made(arms, **keys)
    names = {
        arm: Treatment(f"{arm}.md", f"adding {arm}.md", f"with {arm}.md", "without", "")
        for arm in manifest.baselines
    }
    return Teller(document, analysed(arms, **keys), task_grid(manifest, document), names, is_planned).tell()


@pytest.mark.parametrize(
    ("arms", "keys", "headline", "advice"),
    [
        (
            paired(13, 4, 33),
            {},
            "b.md helps.",
            "The evidence supports adding b.md, if the cost is acceptable.",
        ),
        (paired(0, 9, 3), {}, "b.md hurts.", "The evidence is against adding b.md."),
        (
            paired(0, 0, 45),
            {},
            "b.md makes no difference of 10 points or more.",
            "The effect on pass rate is no reason for adding b.md.",
        ),
        (
            paired(0, 1, 39),
            {},
            "It is not yet known whether b.md helps or hurts.",
            "Do not decide yet: about 45 more",
        ),
        (
            {"a": "F" * 10 + "P" * 5, "b": "P" * 15},
            {"tasks": tasks(3), "repetitions": 5},
            "b.md helps on these 3 tasks, which is not yet shown for others.",
            "Do not decide yet",
        ),
        (paired(20, 0, 0), {"state": {"scripted": True}}, "b.md helps.", "Decide nothing from a rehearsal."),
        (paired(20, 0, 0), {"is_planned": False}, "b.md helps.", "Take this as a hint."),
        (
            paired(13, 4, 33),
            {"analysis": {"decision": {"min_gain": 0.3}}},
            "b.md helps.",
            "The evidence does not support adding b.md",
        ),
        (
            paired(20, 0, 0),
            {"analysis": {"decision": {"min_gain": 0.1}, "scope": "these_tasks"}},
            "b.md helps on these 20 tasks.",
            "The evidence supports adding b.md for these very tasks: the rule",
        ),
    ],
)
def test_the_headline_and_the_advice_follow_the_verdict(arms, keys, headline, advice):
    found = told(arms, **keys)
    assert (found.headline, found.advice[: len(advice)]) == (headline, advice)


@pytest.mark.parametrize(
    ("status", "tone", "solved", "advice"),
    [
        ("failed", "doubt", 0, "Do not decide by seconds alone: the pass rate was lower."),
        ("passed", "good", 8, "The evidence supports adding b.md, if the cost is acceptable."),
    ],
)
def test_a_saving_names_its_measure_and_does_not_hide_the_tasks_that_it_lost(status, tone, solved, advice):
    arms = {
        "a": [{"status": "passed", "seconds": 20 + n} for n in range(8)],
        "b": [{"status": status, "seconds": 2 + n / 7} for n in range(8)],
    }
    found = told(arms, analysis={"primary": "seconds"})
    assert (found.headline, found.tone, found.advice) == ("Judged by seconds, b.md helps.", tone, advice)
    assert found.findings[0].endswith(f"The agent solved {solved} of 8 tasks, against 8 without.")


def test_an_arm_with_no_pair_is_named_when_others_have_theirs():
    found = told(paired(5, 0, 5) | {"c": "E" * 10}, analysis={"decision": {"arm": "c"}})
    assert (found.headline, found.findings) == (
        "No verdict.",
        ["There is no comparison of 'passed' for arm c, because no pair of its episodes has both values."],
    )


def test_an_open_run_has_figures_and_no_verdict_or_advice():
    found = told(paired(20, 0, 0), state={"state": "open"})
    assert (found.headline, found.advice) == ("No verdict, since the run is still open.", None)
    assert found.findings[0].startswith("With b.md the agent solved 20 of 20 tasks, against 0 without.")
    assert "true effect" not in found.findings[0]


@pytest.mark.parametrize(
    ("arms", "keys", "size"),
    [
        (
            paired(13, 4, 33),
            {},
            "solved 46 of 50 tasks, against 37 without. That is +18 points, and the true",
        ),
        # A pair with an error is in neither count.
        (
            {"a": "FFFPPE", "b": "PPPEPP"},
            {},
            "solved 4 of 4 tasks that were scored in both, against 1 without.",
        ),
        (
            {"a": "FFFP", "b": "PPPF"},
            {"tasks": tasks(2), "repetitions": 2},
            "solved 3 of 4 attempts at 2 tasks",
        ),
        # By plain counts b would lead, though it is behind with each cluster weighted alike.
        (
            {"a": "FFFPP", "b": "PPPFF"},
            {"tasks": [TASK | {"id": f"t{n}", "cluster": name} for n, name in enumerate("xxxyz")]},
            "average in pass rate was 33.3%, against 66.7% without. That is -33 points",
        ),
    ],
)
def test_the_size_is_in_counts_only_where_they_are_what_was_judged(arms, keys, size):
    assert size in told(arms, **keys).findings[0]


def test_a_gain_in_one_group_does_not_hide_harm_in_another():
    found = told({"x0": "F" * 12, "x1": "P" * 12, "y0": "P" * 12, "y1": "F" * 12}, baselines=GROUPS)
    assert (found.headline, found.tone) == ("Of 2 comparisons, 1 shows a gain and 1 shows harm.", "bad")
    assert [each.partition(". ")[0] for each in found.findings] == ["x1.md helps", "y1.md hurts"]
    assert "(-100 points, likely -100 to -" in found.findings[1]


def test_a_rule_that_cannot_be_judged_says_nothing_of_another_group():
    arms = {"x0": "F" * 12, "x1": "E" * 12, "y0": "F" * 12, "y1": "P" * 12}
    found = told(arms, baselines=GROUPS, analysis={"decision": {"arm": "x1"}})
    assert found.advice.startswith("The evidence does not support adding x1.md")


def test_the_grid_has_disagreements_and_then_errors_first():
    grid = task_grid(*made({"a": "PEFPP", "b": "PPPFP"}))
    assert [(row.task, row.disagrees) for row in grid.rows] == [
        *(("t02", True), ("t03", True), ("t01", False), ("t00", False), ("t04", False))
    ]
    assert grid.caption == "The arms disagree on 2 of 5 tasks, and 1 cannot be compared"
    in_groups = task_grid(*made({"x0": "F", "x1": "F", "y0": "P", "y1": "P"}, baselines=GROUPS))
    assert in_groups.disagreements == []


@pytest.mark.parametrize(
    ("baselines", "chosen", "compared"),
    [
        ((), "y0", {"x0": -1, "x1": 0, "y1": 0}),
        (GROUPS, "x0", {"x1": 1, "y0": 1}),
        (GROUPS, "x1", {"x0": -1, "y1": 0}),
    ],
)
def test_another_baseline_never_meets_another_groups_other_side(baselines, chosen, compared):
    keys = {"baselines": baselines, "state": {"run": "r"}, "analysis": {"decision": {"arm": "x1"}}}
    planned = made({"x0": "FF", "x1": "PP", "y0": "PP", "y1": "PP"}, **keys)
    manifest, document = with_baseline(*planned, chosen)
    found = analyse(manifest, document, (), planned_looks(manifest, make_schedule(manifest)))
    assert {(e.arm, e.baseline): e.difference for e in found.comparisons if e.primary} == {
        (arm, chosen): difference for arm, difference in compared.items()
    }
    assert found.decision is None
    with pytest.raises(InputError, match=r"has no arm .*Did you mean"):
        with_baseline(*planned, "x11")


def test_an_interval_that_nearly_reaches_zero_is_not_drawn_across_it():
    bars = (Bar(arm="near", estimate=50, low=0.2, high=100), Bar(arm="over", estimate=0, low=-25, high=25))
    assert text_chart(Chart(unit="points", directions=("worse", "better"), margin=12.5, bars=bars)) == [
        " near                 |[======o=======] +50 points",
        " over             [===o===]             0 points",
        "worse --------------~~0~~-------------- better  (~~ is under 12.5 points)",
    ]
