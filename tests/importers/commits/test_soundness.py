"""A commit is a task only if its tests fail before it and pass after it, twice alike."""

from types import SimpleNamespace

import pytest

from sealrun.importers.commits.soundness import EXIT, Trial, prove

CHANGE = SimpleNamespace(added_tests=["def test_new():"], tests=[])
NEW, OLD, BAD = (
    "tests/test_a.py::test_new",
    "tests/test_a.py::test_old",
    "tests/test_a.py::test_needs_network",
)


def trial(passed=(), failed=(), **more):
    tests = dict.fromkeys(passed, "passed") | dict.fromkeys(failed, "failed")
    usual = {"seconds": 1, "timed_out": False, "lacks_runner": False, "output": "said"}
    return Trial({EXIT: "failed" if failed or not passed else "passed"} | tests, **usual | more)


def proof(after, before, again=None, before_again=None):
    left = {True: [after, again or after], False: [before, before_again or before]}
    return prove(CHANGE, lambda is_fixed, seconds: left[is_fixed].pop(0))


def test_it_records_which_tests_turn_green_and_which_stay_so():
    found = proof(trial([NEW, OLD]), trial([OLD], [NEW]))
    assert (found.reason, found.turn_green, found.stay_green) == (None, (NEW, EXIT), (OLD,))


def test_a_test_that_always_fails_is_not_required_and_nor_then_is_the_exit_code():
    found = proof(trial([NEW], [BAD]), trial([], [NEW, BAD]))
    assert (found.reason, found.turn_green, found.stay_green) == (None, (NEW,), ())


def test_a_doctest_of_the_real_fix_and_a_name_that_varies_are_not_required():
    found = proof(
        trial([NEW, "a.py::a.helper", f"{OLD}[0x1]"]), trial(), trial([NEW, "a.py::a.helper", f"{OLD}[0x2]"])
    )
    assert found.turn_green == (NEW, EXIT)


def test_with_no_names_the_exit_code_judges():
    found = proof(trial([EXIT]), trial())
    assert (found.reason, found.has_names) == (None, False)


@pytest.mark.parametrize(
    ("trials", "reason"),
    [
        ([trial([], [NEW]), None], "its tests fail after it"),
        ([trial(lacks_runner=True), None], "the test runner is missing"),
        ([trial([NEW], timed_out=True), None], "its tests do not end in time"),
        ([trial([OLD], [f"{NEW}[2]"]), None], "a test that it adds fails after it"),
        ([trial([NEW], [OLD]), trial([OLD], [NEW])], "it breaks a test"),
        ([trial([NEW]), trial([NEW])], "its tests pass before it too"),
        ([trial([NEW]), trial([NEW], [EXIT])], "its tests pass before it too"),
        ([trial([EXIT]), trial([EXIT])], "its tests pass before it too"),
        ([trial([NEW]), trial([], [NEW]), trial([], [NEW])], "its tests give other results"),
        ([trial([NEW, OLD]), trial([OLD], [NEW]), trial([NEW])], "its tests give other results"),
        ([trial([NEW]), trial([], [NEW]), None, trial([NEW])], "its tests give other results"),
        (
            [trial([NEW, OLD]), trial([OLD], [NEW]), None, trial([], [NEW, OLD])],
            "its tests give other results",
        ),
    ],
)
def test_any_other_course_is_a_reason(trials, reason):
    assert proof(*trials).reason.startswith(reason)
