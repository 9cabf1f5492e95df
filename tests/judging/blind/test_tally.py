import pytest

from sealrun.base.records import encode
from sealrun.judging.blind.tally import summarise
from sealrun.study.manifest.reviews import Criterion
from tests.support.judgments import JUDGMENTS, RUBRIC, judgment

SUMMARY = summarise(RUBRIC, JUDGMENTS)


def test_reviewers_stay_apart_and_unknown_is_no_score():
    assert [(c.key, c.arm, c.reviewer, c.unknown, c.pass_rate, c.mean) for c in SUMMARY.counts] == [
        ("answer/right", "base", "harsh", 1, 0, None),
        ("answer/right", "base", "kind", 0, 1, None),
        ("answer/right", "skill", "harsh", 0, 1, None),
        ("answer/right", "skill", "kind", 0, 1, None),
        ("answer/depth", "base", "harsh", 0, None, -0.5),
        ("answer/depth", "base", "kind", 0, None, 0.5),
        ("answer/depth", "skill", "harsh", 0, None, 2),
        ("answer/depth", "skill", "kind", 1, None, None),
    ]


def test_unknown_is_missing_and_no_disagreement():
    assert [(found.episode, found.values) for found in SUMMARY.disagreements] == [
        ("e1", {"harsh": "fail", "kind": "pass"}),
        ("e1", {"harsh": "0", "kind": "2"}),
    ]
    assert (SUMMARY.overall.compared, SUMMARY.overall.raw, SUMMARY.overall.alpha) == (4, 0.5, None)


def test_numeric_scores_rank_by_size_however_the_scale_is_written():
    assert list(SUMMARY.counts[4].values.items()) == [("-1", 1), ("0", 1), ("2", 0)]
    assert SUMMARY.agreement["answer/depth"].alpha == pytest.approx(5 / 6)


def test_a_scale_of_words_has_counts_and_no_mean():
    depth = Criterion(question="How deep?", scale={"thin": "a", "deep": "b"})
    rubric = RUBRIC.model_copy(update={"criteria": {"depth": depth}})
    (count,) = summarise(rubric, [judgment("e1", "base", "kind", None, "deep")]).counts
    assert (count.values, count.mean, count.pass_rate) == ({"thin": 0, "deep": 1}, None, None)


def test_the_order_of_judgments_changes_no_byte():
    assert encode(summarise(RUBRIC, JUDGMENTS[::-1])) == encode(SUMMARY)


def test_no_judgments_come_to_no_figures():
    summary = summarise(RUBRIC, [])
    assert (summary.counts, summary.agreement, summary.overall.raw) == ((), {}, None)
