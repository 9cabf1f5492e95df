import pytest

from sealrun.analysis.methods.holm import holm, holm_levels


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_a_level_is_shared_among_those_not_yet_rejected_and_ties_are_alike():
    assert holm_levels([0.04, 0.01, 0.01, 0.9], 0.05) == [0.025, 0.0125, 0.0125, 0.025]
