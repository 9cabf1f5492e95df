"""What counts as an arm's name, and what a mask leaves."""

import pytest

from sealrun.judging.blind.leaks import arm_name, masked, scan


@pytest.mark.parametrize(
    ("arm", "text", "found"),
    [
        ("A", "A plan for a farm A", []),
        ("A", "I am in Arm A.", ["Arm A"]),
        ("pager", "The Pager, not pagers", ["Pager"]),
        ("with", "A group with a plan, in arms/with", ["arms/with"]),
        ("without", "The arm without a skill", []),
        ("pager", "用pager查", ["pager"]),
    ],
)
def test_an_arms_name_is_found_only_as_a_name(arm, text, found):
    assert list(scan([text], [arm_name(arm)])) == found


def test_overlapping_matches_leave_nothing_of_either():
    assert masked("a pager-read b", ["d b"], [arm_name("pager"), arm_name("pager-read")]) == "a [masked]"


def test_an_earlier_review_still_takes_every_with_for_an_arm():
    assert list(scan(["Go with it."], [arm_name("with", version=1)])) == ["with"]
