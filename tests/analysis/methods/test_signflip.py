"""The sign-flip test and its interval."""

import random
import subprocess
import sys
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest, permutation_test

from sealrun.analysis.methods.signflip import exact_flip_test, flip_interval, flip_test


@pytest.mark.parametrize("clusters", [2, 3, 5, 6, 9, 14])
@pytest.mark.parametrize("tied", [False, True])
def test_exact_cases_match_scipy(clusters, tied):
    rng = random.Random(clusters)
    data = [rng.choice((-1, 0, 1, 1, 0.5)) if tied else rng.gauss(0.5, 1) for _ in range(clusters)]
    theirs = permutation_test((data,), np.mean, permutation_type="samples", n_resamples=np.inf)
    assert flip_test(data).p == pytest.approx(theirs.pvalue, abs=1e-12)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.builds(Fraction, st.integers(-3, 3), st.sampled_from([3, 7, 10])), min_size=1, max_size=7))
def test_thirds_and_tenths_tie_as_they_do_in_exact_arithmetic(data):
    totals = [sum(flipped) for flipped in product(*((x, -x) for x in data))]
    expected = sum(abs(total) >= abs(sum(data)) for total in totals) / len(totals)
    assert flip_test([float(x) for x in data]).p == expected


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-5, 20).filter(bool), min_size=7, max_size=14, unique=True),
    st.sampled_from([0.05, 0.02]),
)
def test_the_interval_holds_just_the_values_that_the_test_does_not_reject(data, level):
    low, high, _ = flip_interval(data, level)
    assert (flip_test(data).p <= level) == (not low <= 0 <= high)
    for end, outwards in ((low, -1e-6), (high, 1e-6)):
        assert flip_test([x - end - outwards for x in data]).p <= level
        assert flip_test([x - end + outwards for x in data]).p > level


@pytest.mark.parametrize(("wins", "losses", "ties"), [(12, 3, 0), (18, 6, 9), (30, 18, 53), (470, 530, 1000)])
def test_wins_and_losses_give_the_sign_test(wins, losses, ties):
    data, exact = [1] * wins + [-1] * losses + [0] * ties, binomtest(wins, wins + losses).pvalue
    assert flip_test(data).p == pytest.approx(exact, abs=0.01)
    assert exact_flip_test(data).p == pytest.approx(exact, rel=1e-9)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(-6, 9), min_size=1, max_size=10))
def test_counting_whole_numbers_agrees_with_trying_every_pattern(data):
    assert exact_flip_test(data) == flip_test(data)


def test_sampled_figures_never_change_and_ignore_the_order():
    data = [(n * 37 % 23 - 9) / 7 for n in range(41)]
    for each in (data, data[::-1]):
        assert (flip_test(each).p, *flip_interval(each, 0.05)) == (
            0.1099853515625,
            -0.05357142857,
            0.56349206349,
            None,
        )


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e100])
def test_the_unit_makes_no_difference(scale):
    data = [3, -1, 4, 1, 5, 9, 2]
    scaled = [x * scale for x in data]
    assert flip_test(scaled) == flip_test(data)
    assert flip_interval(scaled, 0.05).low / scale == pytest.approx(flip_interval(data, 0.05).low)


@pytest.mark.parametrize(
    ("data", "level", "reason"),
    [
        ([1, 2, 3, 4, 5], 0.05, "fewer than 6 clusters"),
        (range(1, 10), 0.0025, "fewer than 10 clusters"),
        ([0.3] * 5 + [0.1 + 0.2], 0.05, "every cluster has the same difference"),
        ([1] + [0] * 19, 0.05, "fewer than 6 clusters differ"),
    ],
)
def test_an_interval_is_withheld_with_its_reason(data, level, reason):
    assert flip_interval(data, level) == (None, None, reason)


def test_few_clusters_do_not_load_numpy():
    code = """import sys, sealrun.analysis.comparisons, sealrun.analysis.estimate as e
e.flip_test(range(14)); e.lower_bound(range(14), 0, 0.025); exit('numpy' in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
