"""A commit is split into its tests and its fix, and related commits share a cluster."""

import pytest

from sealrun.importers.commits.changes import command_for, files_for_tests, is_runnable, read_change
from sealrun.importers.commits.clusters import clusters_of
from sealrun.importers.commits.repository import Repository
from tests.support.histories import history, last_change
from tests.support.repository import commit


@pytest.mark.parametrize(
    ("path", "runnable", "for_tests"),
    [
        ("tests/test_a.py", True, True),
        ("pkg/a_test.go", True, True),
        ("src/a.spec.tsx", True, True),
        ("test/parse.js", True, True),
        ("crate/tests/api.rs", True, True),
        ("tests/conftest.py", False, True),
        ("test/fixtures/a.js", False, True),
        ("pkg/testdata/in.txt", False, True),
        ("tests/test_cases.json", False, True),
        ("pkg/tests/tools.py", False, True),
        ("src/latest.py", False, False),
        ("pkg/api_spec.py", False, False),
        ("django/test/client.py", False, False),
        ("app/fixtures/loader.py", False, False),
        ("src/commands/test.js", False, False),
        ("src/test_runner.rs", False, False),
        ("src/contest.py", False, False),
        ("src/click/testing.py", False, False),
        ("numpy/testing/utils.py", False, False),
    ],
)
def test_a_test_file_is_told_by_its_place_and_name(path, runnable, for_tests):
    assert (is_runnable(path), path in files_for_tests([path, "pkg/tests/test_b.py"])) == (
        runnable,
        for_tests,
    )


@pytest.mark.parametrize(
    ("message", "files", "reason"),
    [
        ("Say more", {"README.md": "x", "docs/conf.py": "x"}, "it changes no code"),
        ("Test more", {"test_a.py": "x", "CHANGELOG": "x"}, "it changes no code but tests"),
        ("Do more", {"a.py": "y"}, "it changes no test file"),
        ("Do more", {"a.py": "y", "tests/data.txt": "x"}, "it leaves no test file of its own to run"),
        ("Revert more", {"a.py": "y", "test_a.py": "x"}, "it is a revert"),
        ("Do all", {"a.py": "y\n" * 600, "test_a.py": "x"}, "it is too large"),
    ],
)
def test_a_commit_that_cannot_be_a_task_has_a_reason(tmp_path, message, files, reason):
    assert last_change(tmp_path, {"a.py": "x"}, files, message)[1].startswith(reason)


@pytest.mark.parametrize(
    ("check", "tests", "command"),
    [
        ("pytest {tests}", ["t/test_$(id) é.py"], "pytest 't/test_$(id) é.py'"),
        ('pytest "{tests}"', ["test_a.py", "test_b.py"], "pytest test_a.py test_b.py"),
        ("python3 -m unittest {tests}", ["test_a.py"], "python3 -m unittest -v test_a.py"),
        ("python3 -m unittest discover -s t", ["test_a.py"], "python3 -m unittest discover -v -s t"),
        ("go test {tests}", ["a_test.go", "p/b_test.go", "p/c_test.go"], "go test ./ ./p"),
        ("cargo test {tests}", ["tests/a.rs", "tests/b/main.rs"], "cargo test --test a --test b"),
    ],
)
def test_the_command_names_the_tests_as_its_runner_takes_them(tmp_path, check, tests, command):
    _, change = last_change(tmp_path, {"a.c": "x"}, {"a.c": "y"} | dict.fromkeys(tests, "x"))
    assert command_for(change, check) == command


def test_commits_on_one_issue_or_on_each_others_lines_or_in_one_sitting_are_a_cluster(tmp_path):
    line = "result = compute_the_whole_thing(now)\n"
    ids = history(
        tmp_path,
        {
            "Start": {"a.py": "", "b.py": "", "c.py": "", "d.py": ""},
            "One part of #12": {"a.py": "1\n", "test_a.py": "1"},
            "The rest of it\n\nSee https://example.org/o/r/issues/12": {"b.py": "1\n", "test_b.py": "1"},
            "Compute": {"c.py": line, "test_c.py": "1"},
            "Compute better": {"c.py": "result = 2\n", "test_c.py": "2"},
            "Something else in that file": {"c.py": "result = 2\nmore = 3\n", "test_c.py": "3"},
        },
    )
    ids += [commit(tmp_path, {"d.py": text, "test_d.py": text}) for text in "12"]
    repository = Repository(tmp_path)
    found = clusters_of([read_change(repository, each, "t") for each in repository.history("HEAD", 7)])
    groups = {tuple(n for n, id in enumerate(ids) if found.get(id) == name) for name in found.values()}
    assert groups == {(1, 2), (3, 4), (6, 7)}
