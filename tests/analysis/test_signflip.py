"""The sign-flip test, its interval, and Holm's correction."""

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

from sealrun.analysis.signflip import holm, sign_flip


@pytest.mark.parametrize("clusters", [2, 3, 5, 6, 9, 14])
@pytest.mark.parametrize("tied", [False, True])
def test_exact_cases_match_scipy(clusters, tied):
    rng = random.Random(clusters)
    data = [rng.choice((-1, 0, 1, 1, 0.5)) if tied else rng.gauss(0.5, 1) for _ in range(clusters)]
    theirs = permutation_test((data,), np.mean, permutation_type="samples", n_resamples=np.inf)
    assert sign_flip(data).exact
    assert sign_flip(data).p == pytest.approx(theirs.pvalue, abs=1e-12)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.builds(Fraction, st.integers(-3, 3), st.sampled_from([3, 7, 10])), min_size=1, max_size=7))
def test_thirds_and_tenths_tie_as_they_do_in_exact_arithmetic(data):
    totals = [sum(flipped) for flipped in product(*((x, -x) for x in data))]
    expected = sum(abs(total) >= abs(sum(data)) for total in totals) / len(totals)
    assert sign_flip([float(x) for x in data]).p == expected


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(-5, 20), min_size=6, max_size=30).filter(lambda data: len(set(data)) > 1))
def test_the_interval_holds_just_the_values_that_the_test_does_not_reject(data):
    found = sign_flip(data)
    assert (found.p <= 0.05) == (not found.low <= 0 <= found.high)
    middle = (found.low + found.high) / 2
    for end, outwards in ((found.low, -1e-6), (found.high, 1e-6)):
        assert sign_flip([x - end - outwards for x in data]).p <= 0.05
        if end != middle:
            assert sign_flip([x - end + outwards for x in data]).p > 0.05


@pytest.mark.parametrize(("wins", "losses", "ties"), [(12, 3, 0), (30, 18, 53), (530, 470, 1000)])
def test_many_clusters_come_close_to_the_exact_sign_test(wins, losses, ties):
    found = sign_flip([1] * wins + [-1] * losses + [0] * ties)
    assert not found.exact
    assert found.p == pytest.approx(binomtest(wins, wins + losses).pvalue, abs=0.01)


def test_sampled_figures_never_change():
    assert sign_flip([(n * 37 % 23 - 9) / 7 for n in range(41)])[:4] == (
        0.109619140625,
        False,
        -0.05882352941,
        0.54761904762,
    )


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e100])
def test_the_unit_makes_no_difference(scale):
    data = [3, -1, 4, 1, 5, 9, 2]
    found, scaled = sign_flip(data), sign_flip([x * scale for x in data])
    assert (scaled.p, scaled.low / scale) == (found.p, pytest.approx(found.low))


def test_an_interval_is_withheld_with_its_reason():
    assert sign_flip([1, 2, 3, 4, 5])[2:] == (None, None, "fewer than 6 clusters")
    assert sign_flip([0.3] * 5 + [0.1 + 0.2]) == (
        2 / 64,
        True,
        None,
        None,
        "every cluster has the same difference",
    )
    assert sign_flip([0.0] * 20).p == 1


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_few_clusters_do_not_load_numpy():
    code = (
        "import sys, sealrun.analysis.comparisons as c; c.sign_flip(range(14)); exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
