"""Decides from the log of an instance's test script whether the instance is resolved."""

from __future__ import annotations

import re
from typing import NamedTuple

from log_formats import STATUSES, read_log

# The lines that the importer puts into the script, around the test command.
_START = re.compile(r"(?m)^>>>>> Start Test Output\n")
_END = re.compile(r"(?m)^>>>>> End Test Output: (\d+)$")
_GAVE_UP = re.compile(r">>>>> (?:Patch Apply Failed|Reset Failed|Tests Errored|Tests Timed Out)")
# What an edit of the project's code raises, where it keeps the runner from starting.
_BROKEN_CODE = re.compile(
    r"(?m)^(?:E +)?(?:(?:Syntax|Indentation|Tab|Name|Attribute|Type)Error: |ImportError: cannot import ).*"
)
# pytest's and unittest's ids. SymPy's names and Django's docstrings can stand for several tests.
_ONE_TEST = re.compile(r"[^\[\]]+::[^\[\]]+(?:\[.*\])?|\w+ \([\w.]+\)")
_PASSING = ("PASSED", "XFAIL")
_FAILING = ("FAILED", "ERROR")


class BrokenEnvironmentError(Exception):
    """No test ran, and nothing shows that the code under test is to blame."""


class Instance(NamedTuple):
    """How one instance is judged. It is the content of instance.json."""

    log_format: str
    # Whether a test holds unless it is reported as FAILED.
    fail_only: bool
    fail_to_pass: list[str]
    pass_to_pass: list[str]


class NamedTest(NamedTuple):
    """A test of one of the two lists, with its status in the log."""

    group: str
    name: str
    status: str | None
    holds: bool


class Resolution(NamedTuple):
    """The named tests, and why the log does not count, if it does not."""

    tests: list[NamedTest]
    objection: str | None

    @property
    def is_resolved(self) -> bool:
        return self.objection is None and all(test.holds for test in self.tests)


def resolve(instance: Instance, log: str) -> Resolution:
    """Judge the log of the whole script. Raises BrokenEnvironmentError if no test was tried."""
    output, exit_code = _test_output(log)
    reports = read_log(instance.log_format, output)
    statuses = dict(reports)
    groups = (("FAIL_TO_PASS", instance.fail_to_pass), ("PASS_TO_PASS", instance.pass_to_pass))
    tests = [_judge(group, name, statuses, instance.fail_only) for group, names in groups for name in names]
    if not any(status in STATUSES for status in statuses.values()):
        raised = _BROKEN_CODE.findall(output)
        if not raised:
            raise BrokenEnvironmentError(f"the test command exited {exit_code}, and reported no test")
        return Resolution(tests, f"No test ran, since the code raised {raised[-1]}")
    return Resolution(tests, _objection(instance, reports, exit_code))


def _test_output(log: str) -> tuple[str, int]:
    """The test command's output and exit code. The last end counts, since the tests could print one."""
    gave_up, start, ends = _GAVE_UP.search(log), _START.search(log), list(_END.finditer(log))
    if gave_up:
        raise BrokenEnvironmentError(f"the test script printed `{gave_up[0]}`")
    if not start or not ends:
        raise BrokenEnvironmentError(f"the test script stopped {'during' if start else 'before'} its tests")
    return log[start.end() : ends[-1].start()], int(ends[-1][1])


def _judge(group: str, name: str, statuses: dict[str, str], fail_only: bool) -> NamedTest:
    if fail_only:
        return NamedTest(group, name, statuses.get(name), statuses.get(name) != "FAILED")
    status = _status_of(name, statuses)
    holds = status in _PASSING or (status == "SKIPPED" and group == "PASS_TO_PASS")
    return NamedTest(group, name, status, holds)


def _status_of(name: str, statuses: dict[str, str]) -> str | None:
    """A name that is cut inside its brackets stands for the tests that start so, if they agree."""
    if name in statuses or name.count("[") <= name.count("]"):
        return statuses.get(name)
    fitting = [status for whole, status in statuses.items() if whole.startswith(name)]
    return fitting[0] if len({status in _PASSING for status in fitting}) == 1 else None


def _objection(instance: Instance, reports: list[tuple[str, str]], exit_code: int) -> str | None:
    """The code under test writes to the same log, so a log that contradicts itself is not believed."""
    statuses = dict(reports)
    last = set(statuses.values()).intersection(STATUSES)
    if exit_code and last.isdisjoint(_FAILING):
        return f"The test command exited {exit_code}, but its log has no failure. The log is not believed."
    failed = {name for name, status in reports if status in _FAILING}
    for name in instance.fail_to_pass:
        if name in failed and statuses[name] in _PASSING and _ONE_TEST.fullmatch(name):
            return f"{name} is reported as failed, and then as passed. The log is not believed."
    # Under `fail_only`, code that cannot even be imported would otherwise pass.
    return "The log has errors, and no test that ran to its end." if last == {"ERROR"} else None
