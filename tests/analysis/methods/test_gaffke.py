"""Gaffke's bound, against closed forms, sampling, and every outcome of a small study."""

import math

import numpy as np
import pytest
from scipy.stats import beta, binomtest

from sealrun.analysis.methods.gaffke import _by_integral, _by_recursion, chance_at_most, lower_bound


@pytest.mark.parametrize(("ones", "count"), [(1, 1), (3, 10), (36, 36), (120, 400), (9000, 20_000)])
def test_zeros_and_ones_give_the_clopper_pearson_bound(ones, count):
    found = lower_bound([1] * ones + [0] * (count - ones), 0, 0.025)
    assert found == pytest.approx(beta.ppf(0.025, ones, count - ones + 1), abs=1e-8)


@pytest.mark.parametrize(("wins", "losses", "ties"), [(4, 0, 0), (13, 4, 33), (600, 500, 4000)])
def test_wins_and_losses_give_the_sign_test(wins, losses, ties):
    found = chance_at_most([1] * wins + [-1] * losses + [0] * ties, -1, 0)
    assert found == pytest.approx(binomtest(wins, wins + losses, alternative="greater").pvalue, abs=1e-11)


def test_other_values_agree_with_sampled_weights():
    values = [0.2, 0.4, 0, 0.6, -0.2, 0.4, 0.2, 0.8, 0, 0.4]
    means = np.random.default_rng(1).dirichlet([1] * 11, 200_000) @ [-1, *values]
    assert lower_bound(values, -1, 0.025) == pytest.approx(np.quantile(means, 0.025), abs=0.004)


def test_the_integral_agrees_with_the_recursion_or_declines():
    found = _by_integral([(0.3, 40), (0.7, 9), (-0.2, 50), (-1.0, 3)])
    assert found == pytest.approx(_by_recursion([0.3] * 40 + [0.7] * 9, [0.2] * 50 + [1.0] * 3), abs=1e-12)
    assert _by_integral([(1e-6, 1000), (-1.0, 1)]) is None


@pytest.mark.parametrize(("win", "loss"), [(0.05, 0.1), (0, 0.3), (0.5, 0.5), (0.3, 0.1)])
def test_the_bound_is_too_high_in_at_most_its_share_of_all_outcomes(win, loss):
    count = 12
    wrong = sum(
        math.comb(count, a) * math.comb(count - a, b) * win**a * loss**b * (1 - win - loss) ** (count - a - b)
        for a in range(count + 1)
        for b in range(count + 1 - a)
        if lower_bound([1] * a + [-1] * b + [0] * (count - a - b), -1, 0.025) > win - loss
    )
    assert 0 < wrong <= 0.025
