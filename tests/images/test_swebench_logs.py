"""How the grader of SWE-bench's instances reads and judges a log."""

import ast
import sys

import pytest

from sealrun.base import bundled
from sealrun.importers.swebench.instance import LOG_FORMATS

GRADER = bundled.folder("images") / "swebench"
with pytest.MonkeyPatch.context() as patched:
    patched.setattr(sys, "path", [str(GRADER), *sys.path])
    from log_formats import FORMATS, read_log
    from resolution import BrokenEnvironmentError, Instance, resolve


def judged(output, fixed=("t.py::a",), kept=(), exit_code=0, fail_only=False):
    log = f"PASSED t.py::a\n>>>>> Start Test Output\n{output}\n>>>>> End Test Output: {exit_code}\n"
    return resolve(Instance("pytest", fail_only, list(fixed), list(kept)), log)


def test_the_grader_has_each_format_that_the_importer_names_and_suits_an_old_python():
    assert set(LOG_FORMATS.values()) == set(FORMATS)
    for path in GRADER.glob("*.py"):
        ast.parse(path.read_text(), feature_version=(3, 7))
        assert "from __future__ import annotations" in path.read_text()


@pytest.mark.parametrize(
    ("log_format", "log", "statuses"),
    [
        (
            "pytest",
            "PASSED t.py::a[x y]\r\nFAILED t.py::b - no\nSKIPPED [2] t.py:3: slow\nPASSED   [100%]\nERROR",
            {"t.py::a[x": "PASSED", "t.py::b": "FAILED", "[100%]": "PASSED"},
        ),
        (
            "pytest-short-paths",
            "PASSED t.py::a[/tmp/run-7/x.py]\nXFAIL t.py::a[//host/y]\nPASSED t.py::a[/z/*]",
            {"t.py::a[/x.py]": "PASSED", "t.py::a[//host/y]": "XFAIL", "t.py::a[/z/*]": "PASSED"},
        ),
        (
            "pytest-whole-names",
            "\x1b[32mPASSED\x1b[0m t.py::a[x y]\nFAILED t.py::b[p q] - no\nt.py::old SKIPPED",
            {"t.py::a[x y]": "PASSED", "t.py::b[p q]": "FAILED", "t.py::old": "SKIPPED"},
        ),
        ("matplotlib", "PASSED t.py::a[MouseButton.RIGHT]", {"t.py::a[3]": "PASSED"}),
        (
            "seaborn",
            "t.py::a PASSED [ 50%]\nFAILED t.py::b - no\nXFAIL t.py::c\nPASSED t.py::d",
            {"t.py::a": "PASSED", "t.py::b": "FAILED", "t.py::d": "PASSED"},
        ),
        (
            "django",
            "a (m.C) ... ok\nb (m.C)\nIt is documented. ... FAIL\nc (m.C) ... a warning\nok\n"
            "d (m.C) ... skipped 'slow'\ne (m.C) ... ERROR\nERROR: e (m.C)\nFAIL:",
            {"a (m.C)": "PASSED", "It is documented.": "FAILED", "c (m.C)": "PASSED"}
            | {"d (m.C)": "SKIPPED", "e (m.C)": "ERROR", "e": "ERROR"},
        ),
        (
            "django",
            "a (m.C) ... Testing against Django installed in '/x'\nMigrating ... done\n(0 silenced).\nok",
            {"a (m.C)": "PASSED", "Migrating": "PASSED"},
        ),
        (
            "sympy",
            "test_a ok\ntest_b F\ntest_c E\ntest_d f\n____ core/t.py:test_b ____",
            {"test_a": "PASSED", "test_b": "FAILED", "test_c": "ERROR", "core/t.py:test_b": "FAILED"},
        ),
    ],
)
def test_each_format_gives_the_names_that_the_lists_hold(log_format, log, statuses):
    assert dict(read_log(log_format, log)) == statuses


@pytest.mark.parametrize(
    ("status", "as_fixed", "as_kept", "if_fail_only"),
    [
        ("PASSED", True, True, True),
        ("XFAIL", True, True, True),
        ("SKIPPED", False, True, True),
        ("FAILED", False, False, False),
        ("ERROR", False, False, True),
        ("absent", False, False, True),
    ],
)
def test_a_status_holds_or_not_by_its_list(status, as_fixed, as_kept, if_fail_only):
    output = f"PASSED t.py::other\n{status} t.py::a"
    assert judged(output).is_resolved is as_fixed
    assert judged(output, ["t.py::other"], ["t.py::a"]).is_resolved is as_kept
    assert judged(output, fail_only=True).is_resolved is if_fail_only


def test_a_test_that_is_in_no_list_may_fail():
    assert judged("PASSED t.py::a\nFAILED t.py::other", exit_code=1).is_resolved


def test_a_cut_name_holds_if_all_that_it_fits_do():
    output = "PASSED t.py::a[x-1]\nXFAIL t.py::a[x-2]\nFAILED t.py::a[y-1]\nPASSED t.py::a[y-2]"
    names = ["t.py::a[x", "t.py::a[y", "t.py::a[z", "t.py::a"]
    assert [test.holds for test in judged(output, names).tests] == [True, False, False, False]


@pytest.mark.parametrize(
    ("output", "objection"),
    [
        ("PASSED t.py::a", "its log has no failure"),
        ("FAILED t.py::a\nFAILED t.py::other\nPASSED t.py::a", "failed, and then as passed"),
        ("PASSED t.py::a\n>>>>> End Test Output: 0\n", "its log has no failure"),
    ],
)
def test_a_log_with_false_passes_is_not_believed(output, objection):
    resolution = judged(output, exit_code=1)
    assert objection in resolution.objection
    assert not resolution.is_resolved


def test_code_that_cannot_be_imported_fails_also_where_only_failures_count():
    for output in ("ERROR t.py", "E   SyntaxError: invalid syntax"):
        assert not judged(output, exit_code=2, fail_only=True).is_resolved


@pytest.mark.parametrize(
    "output",
    [
        "",
        "pytest: command not found",
        "ModuleNotFoundError: No module named 'numpy'",
        "ERROR: not found: t.py",
    ],
)
def test_a_log_with_no_test_is_no_ordinary_failure(output):
    with pytest.raises(BrokenEnvironmentError, match="exited 4, and reported no test"):
        judged(output, exit_code=4, fail_only=True)
