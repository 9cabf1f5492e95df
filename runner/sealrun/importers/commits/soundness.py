"""Decides from four runs of a commit's tests whether it is a sound task, and which tests judge it."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from sealrun.base.records import Record
from sealrun.base.wording import first_few
from sealrun.importers.commits.changes import Change, is_runnable

# check/run.sh reports the command's own exit code as a test of this name.
EXIT = "the command exits 0"


class Trial(NamedTuple):
    """One run of a commit's tests. An outcome is `passed`, `failed` or `skipped`."""

    tests: Mapping[str, str]
    seconds: float
    timed_out: bool
    # The test runner could not be found.
    lacks_runner: bool
    # The end of what it printed.
    output: str

    @property
    def passed(self) -> set[str]:
        return {name for name, outcome in self.tests.items() if outcome == "passed"}


class Proof(Record):
    """What trying a commit showed. With a `reason`, it is left out."""

    reason: str | None = None
    # Set if no test passed even after the commit, which may be the fault of the toolchain.
    output: str | None = None
    turn_green: tuple[str, ...] = ()
    stay_green: tuple[str, ...] = ()
    seconds: float = 0

    @property
    def turns_exit_code(self) -> bool:
        return EXIT in self.turn_green

    @property
    def has_names(self) -> bool:
        return self.turn_green != (EXIT,)


def prove(change: Change, run: Callable[[bool, float | None], Trial]) -> Proof:
    """`run` tries the tests with or without the fix, within a time limit or else the check's own."""
    after = run(True, None)
    named = {name for name in after.tests if name != EXIT and _is_hidden(name, change)}
    if after.timed_out:
        return Proof(reason="its tests do not end in time after it", output=after.output)
    if not (after.passed & named if named else EXIT in after.passed):
        cause = "the test runner is missing" if after.lacks_runner else "its tests fail after it"
        return Proof(reason=cause, output=after.output)
    failing = sorted(name for name in named if after.tests[name] == "failed")
    if own := [name for name in failing if _is_added(name, change)]:
        return Proof(reason=f"a test that it adds fails after it: {first_few(own, 1)}")
    # A commit may mend a test that hangs.
    limit = max(60, 10 * after.seconds)
    before = run(False, limit)
    if broken := [name for name in failing if name in before.passed]:
        return Proof(reason=f"it breaks a test: {first_few(broken, 1)}")
    required = after.passed & {EXIT, *named}
    if not required - before.passed - ({EXIT} if named else set()):
        return Proof(reason="its tests pass before it too")
    again = run(True, None)
    # A name with a time or an address in it is in no other report.
    required = {name for name in required if name in again.tests or len(again.tests) != len(after.tests)}
    turning = required - before.passed
    unsteady = required - again.passed or required & (before.passed ^ run(False, limit).passed)
    if unsteady or (named and not turning - {EXIT}):
        return Proof(
            reason=f"its tests give other results when repeated: {first_few(sorted(unsteady or named), 1)}"
        )
    stay = tuple(sorted(required - turning))
    return Proof(
        turn_green=tuple(sorted(turning)), stay_green=stay, seconds=max(after.seconds, again.seconds)
    )


def _is_hidden(name: str, change: Change) -> bool:
    """A test in the code itself, such as a doctest, comes with the real fix, and with no other."""
    file, is_node_id, _ = name.partition(".py::")
    return not is_node_id or is_runnable(f"{file}.py") or f"{file}.py" in change.tests


def _is_added(name: str, change: Change) -> bool:
    last = re.split(r"::|\.| > ", re.sub(r"\[.*|(?<=Test)(\w+)/.*", r"\1", name))[-1]
    return any(re.search(rf"(?<!\w){re.escape(last)}(?!\w)", line) for line in change.added_tests)
