from types import SimpleNamespace

import pytest

from sealrun.evidence.capture import Usage
from sealrun.report.content.memory.costs import ArmEpisodes, payback


def episode(task, *tokens, cause=None):
    """All its calls but the last were replaced."""
    known = {"retried": None, "usage_missing": 0, "cost_missing": 1, "usage_by_model": {}, "seconds": 1}
    calls = [SimpleNamespace(usage=Usage(input=n), superseded="a fault", cost=None, **known) for n in tokens]
    calls[-1].superseded = None
    return SimpleNamespace(chain="c", profile="p", repetition=1, task=task, cause=cause, calls=calls)


@pytest.mark.parametrize(
    ("whole", "expected"),
    [
        ([episode("a", 110), episode("b", 110)], ("in time", 3)),
        ([episode("a", 110), episode("b", 0, cause="limit")], ("in time", 3)),
        ([episode("a", 0, cause="limit")], ("unknown", None)),
        ([episode("a", 10), episode("b", 10)], ("never", None)),
    ],
)
def test_neither_a_repeated_call_nor_a_refused_question_moves_the_payback(whole, expected):
    own = ArmEpisodes([episode("s", 900, 201)], [episode("a", 10), episode("b", 10)], "m")
    assert payback(own, ArmEpisodes([], whole, "m"), "tokens") == expected
