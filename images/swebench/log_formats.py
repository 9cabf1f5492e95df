"""Reads test names and statuses from a runner's output.

An instance's lists hold the names as SWE-bench's parser read them, slips included: one cuts a name at its
first space, and another takes `[100%]` for a test. So each format here must give those same names.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

STATUSES = ("PASSED", "FAILED", "ERROR", "SKIPPED", "XFAIL")
_COUNT = re.compile(r"\[\d+\]")
_COLOUR = re.compile(r"\[\d+m")
_CONTROL = re.compile(r"[\x01-\x1f]")
_DJANGO_ENDINGS = {
    " ... ok": "PASSED",
    " ... OK": "PASSED",
    " ...  OK": "PASSED",
    " ... FAIL": "FAILED",
    " ... ERROR": "ERROR",
}
_DJANGO_HEADINGS = {"FAIL:": "FAILED", "ERROR:": "ERROR"}
_DJANGO_VERSION_TEST = "--version is equivalent to version"
_DJANGO_MIGRATION = "Applying sites.0002_alter_domain_unique..."
# What Django prints between a test's name and its `ok`.
_DJANGO_INTERRUPTIONS = (
    r"Testing against Django installed in (?s:.*?) silenced\)\.",
    r"Internal Server Error: /.*/",
    r"System check identified no issues \(0 silenced\)",
)
_SYMPY_ENDINGS = {"ok": "PASSED", "F": "FAILED", "E": "ERROR"}


def read_log(log_format: str, log: str) -> list[tuple[str, str]]:
    """Each report of a test, as its name and status, in order. One test may be reported several times."""
    return list(FORMATS[log_format](re.sub(r"\r\n?", "\n", log)))


def _is_test(status: str, name: str) -> bool:
    """pytest groups its skips, as in `SKIPPED [3] file.py:7: reason`."""
    return not (status == "SKIPPED" and _COUNT.fullmatch(name))


def _pytest(log: str) -> Iterator[tuple[str, str]]:
    """The summary of `pytest -rA`, with each name cut at its first space."""
    for line in log.split("\n"):
        words = (line.replace(" - ", " ") if line.startswith("FAILED") else line).split()
        if line.startswith(STATUSES) and len(words) > 1 and _is_test(words[0], words[1]):
            yield words[1], words[0]


def _pytest_short_paths(log: str) -> Iterator[tuple[str, str]]:
    """A parameter that is an absolute path is known by its last part."""
    for name, status in _pytest(log):
        test, _, rest = name.partition("[")
        parameter, closed, _ = rest.rpartition("]")
        if re.match("/(?!/)", parameter) and "*" not in parameter:
            parameter = parameter[parameter.rindex("/") :]
        yield f"{test}[{parameter}]" if closed else name, status


def _pytest_whole_names(log: str) -> Iterator[tuple[str, str]]:
    """Names keep their spaces. The output may have colours, and an old pytest puts the status last."""
    for coloured in log.split("\n"):
        line = _CONTROL.sub("", _COLOUR.sub("", coloured))
        words = (line.partition(" - ")[0] if line.startswith("FAILED") else line).split()
        if len(words) < 2:
            continue
        if line.startswith(STATUSES):
            if _is_test(words[0], words[1]):
                yield " ".join(words[1:]), words[0]
        elif line.endswith(STATUSES):
            yield " ".join(words[:-1]), words[-1]


def _matplotlib(log: str) -> Iterator[tuple[str, str]]:
    """The lists name mouse buttons by their numbers."""
    return _pytest(log.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3"))


def _seaborn(log: str) -> Iterator[tuple[str, str]]:
    """Passes and failures alone, from pytest's summary or its progress lines."""
    for line in log.split("\n"):
        first, second, *_ = (*line.split(), "", "")
        if second and line.startswith("FAILED"):
            yield second, "FAILED"
        elif " PASSED " in line:
            if second == "PASSED":
                yield first, "PASSED"
        elif second and line.startswith("PASSED"):
            yield second, "PASSED"


def _django(log: str) -> Iterator[tuple[str, str]]:
    """unittest's verbose lines. A test with a docstring is known by that."""
    started = None
    for line in map(str.strip, log.split("\n")):
        if " ... " in line:
            started = line.partition(" ... ")[0]
        yield from _django_line(line)
        if started is not None and line.startswith("ok"):
            yield started, "PASSED"
    for interruption in _DJANGO_INTERRUPTIONS:
        for found in re.finditer(rf"(?m)^(.*?)\s\.\.\.\s{interruption}\nok$", log):
            yield found[1], "PASSED"


def _django_line(line: str) -> Iterator[tuple[str, str]]:
    if _DJANGO_VERSION_TEST in line:
        yield _DJANGO_VERSION_TEST, "PASSED"
    for ending, status in _DJANGO_ENDINGS.items():
        if line.endswith(ending):
            name = line[: -len(ending)] if status == "PASSED" else line.partition(ending)[0]
            is_run_on = status == "PASSED" and name.startswith(f"{_DJANGO_MIGRATION}test_no_migrations")
            yield name[len(_DJANGO_MIGRATION) :] if is_run_on else name, status
    if " ... skipped" in line:
        yield line.partition(" ... skipped")[0], "SKIPPED"
    for heading, status in _DJANGO_HEADINGS.items():
        if line.startswith(heading) and len(line.split()) > 1:
            yield line.split()[1], status


def _sympy(log: str) -> Iterator[tuple[str, str]]:
    """The headings of failures, as in `___ file.py:test_x ___`, then the lines of `bin/test --verbose`."""
    lines = log.split("\n")
    for line in lines:
        heading = line.partition(" ")[2].rpartition(" ")[0]
        if ".py:" in heading:
            yield heading, "FAILED"
    for line in map(str.strip, lines):
        ending = line.rpartition(" ")[2]
        if line.startswith("test_") and ending in _SYMPY_ENDINGS:
            yield line.split()[0], _SYMPY_ENDINGS[ending]


FORMATS: dict[str, Callable[[str], Iterator[tuple[str, str]]]] = {
    "pytest": _pytest,
    "pytest-short-paths": _pytest_short_paths,
    "pytest-whole-names": _pytest_whole_names,
    "matplotlib": _matplotlib,
    "seaborn": _seaborn,
    "django": _django,
    "sympy": _sympy,
}
