"""The one sentence hides neither a significant arm nor the values that are missing."""

from types import SimpleNamespace

import pytest

from sealrun.analysis.records import Analysed, Comparison, Design
from sealrun.report.content.answer import answer, outcomes_in_words

RUN = SimpleNamespace(scripted=False, diagnostic=False, state="sealed", abandoned=None)
DESIGN = Design(cluster_by="task", clusters=8, one_chain=False, primary="score:q", exploratory=False)
USUAL = dict.fromkeys(Comparison.model_fields) | {
    "baseline": "base",
    "label": "score",
    "better": "higher",
    "primary": True,
    "clusters": 8,
    "baseline_mean": 50,
    "arm_missing": 0,
    "baseline_missing": 0,
    "is_share": False,
}


def arm(name, difference, p, **more):
    own = {"arm": name, "difference": difference, "arm_mean": 50 + difference, "p_holm": p}
    return Comparison.model_construct(**USUAL | own | more)


def said(*arms):
    return answer(RUN, Analysed.model_construct(design=DESIGN, comparisons=arms))


def test_a_lucky_arm_does_not_hide_the_significant_ones():
    sentence = said(arm("noisy", 20, 1), arm("steady", 8, 0.047), arm("harm", -42, 0.047))
    assert sentence.startswith("Arm steady, one of 3, had 58 against 50")
    assert sentence.endswith("(Holm-corrected p = 0.047); harm was significantly worse.")


def test_missing_values_that_could_reverse_a_gain_are_said_to():
    assert "though the 4 values missing in new could reverse that" in said(arm("new", 3, 0.03, arm_missing=4))
    bounded = arm("new", 3, 0.03, arm_missing=1, worst_case=1, best_case=4)
    assert said(bounded).endswith("(p = 0.030), with 1 value missing in new.")


def test_too_few_clusters_counts_the_correction():
    assert "so few clusters" in said(arm("a", 9, 0.0625, clusters=6), arm("b", 1, 1, clusters=6))


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ({"passed": 2, "failed": 1}, "passed 2 of 3 episodes"),
        ({"passed": 2, "error": 3}, "passed 2 of 2 scored episodes (another 3 ended in an error)"),
        ({"failed": 1, "pending": 4}, "passed 0 of 1 scored episode (another 4 did not finish)"),
        ({"error": 2}, "has no scored episode (2 ended in an error)"),
        ({"answered": 2, "failed": 1, "error": 1}, "answered 2 of 3 episodes (another 1 ended in an error)"),
        (
            {"answered": 2, "passed": 1},
            "passed 1 of 1 scored episode (another 2 answered with no pass or fail)",
        ),
    ],
)
def test_an_episode_with_no_verdict_is_never_counted_as_failed(counts, words):
    none = dict.fromkeys(("passed", "failed", "answered", "error", "pending"), 0)
    assert outcomes_in_words(SimpleNamespace(**none | counts)) == words
