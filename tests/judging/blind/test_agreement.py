import krippendorff
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealrun.judging.blind.agreement import Scale, agreement

PASS_FAIL = Scale("nominal", ("pass", "fail"))


@st.composite
def ratings(draw):
    size, reviewers = draw(st.integers(2, 7)), draw(st.integers(2, 5))
    unit = st.lists(st.none() | st.integers(0, size - 1), min_size=reviewers, max_size=reviewers)
    return size, draw(st.lists(unit, min_size=1, max_size=25))


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
@settings(derandomize=True, deadline=None, max_examples=200)
@given(ratings())
def test_alpha_matches_the_reference_implementation(level, drawn):
    size, units = drawn
    known = [[str(value) for value in unit if value is not None] for unit in units]
    found = agreement(known, Scale(level, tuple(map(str, range(size)))))
    if len({value for unit in known if len(unit) > 1 for value in unit}) < 2:
        assert found.alpha is None
        assert found.reason
        return
    data = [[float("nan") if value is None else value for value in row] for row in zip(*units, strict=True)]
    expected = krippendorff.alpha(data, value_domain=list(range(size)), level_of_measurement=level)
    assert found.alpha == pytest.approx(expected, abs=1e-9)


def test_raw_agreement_is_the_share_of_agreeing_pairs():
    found = agreement([["pass", "pass", "fail"], ["fail", "fail"], ["pass"]], PASS_FAIL)
    assert (found.compared, found.raw) == (2, 0.5)


@pytest.mark.parametrize(
    ("units", "scale", "raw", "reason"),
    [
        ([["pass"], []], PASS_FAIL, None, "two reviewers"),
        ([["pass", "pass"], ["fail"]], PASS_FAIL, 1, "the same"),
        ([["pass", "pass"], ["1", "2"]], None, 0.5, "different scales"),
    ],
)
def test_an_undefined_alpha_says_why(units, scale, raw, reason):
    found = agreement(units, scale)
    assert (found.alpha, found.raw) == (None, raw)
    assert reason in found.reason
