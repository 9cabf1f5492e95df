"""Splits a commit into its tests and its fix, or says why it cannot be a task."""

import posixpath
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from sealrun.importers.commits.repository import Commit, Repository

TESTS = "{tests}"
_MOST_FILES, _MOST_LINES = 12, 500
_TEST = re.compile(
    r"(?:^|/)(?:test_[^/]*\.(?:py|rb|c|cc|cpp|sh|lua)|tests\.py|[^/]*_test\.(?:py|go|rb|c|cc|cpp|exs|dart|sh|ts)"
    r"|[^/]*_spec\.(?:rb|lua)|[^/]*\.(?:test|spec)\.[cm]?[jt]sx?|[^/]*[a-z]Tests?\.(?:java|kt|scala|cs|php|swift)"
    r"|[^/]*\.bats|tests/[^/]*\.rs|tests/[^/]*/main\.rs|(?:tests?|__tests__|spec)/.*\.[cm]?[jt]sx?)\Z"
    r"|^(?:packages/[^/]+/)?tests?\.(?:py|[cm]?[jt]s)\Z"
)
_NOT_RUN = re.compile(r"(?:^|/)(?:_*fixtures?_*|testdata|__mocks__|__snapshots__|helpers?|support)[/.]")
_SERVES_TESTS = re.compile(
    r"(?:^|/)(?:__mocks__/|__snapshots__/|testdata/|conftest\.py\Z)|^(?:_?tests?|fixtures)/"
)
_TEST_FOLDER = re.compile(r"(?:.*?/)??(?:_?tests?|__tests__|testing|spec)/")
_NO_CODE = re.compile(
    r"\.(?:md|mdx|rst|adoc|png|jpe?g|gif|svg)\Z|^(?:docs?|\.github|\.changeset|news|changelog\.d)/"
    r"|(?:^|/)(?:CHANGE|HISTORY|NEWS|AUTHORS|CONTRIBUTORS|LICEN[CS]E|README|\.git)[^/]*\Z"
)


@dataclass(frozen=True)
class Change:
    """A commit that changes both tests and code. Paths that it deletes are among them."""

    commit: Commit
    # Tests, and the files that serve them.
    tests: tuple[str, ...]
    # All the rest, and that part of it which is code.
    fix: tuple[str, ...]
    code: tuple[str, ...]
    # The test files that it leaves, and that a runner can be given.
    runnable: tuple[str, ...]
    added_tests: tuple[str, ...]
    added_code: tuple[str, ...]
    removed_code: tuple[str, ...]

    @property
    def parent(self) -> str:
        return self.commit.parents[0]


def is_runnable(path: str) -> bool:
    return bool(_TEST.search(path) and not _NOT_RUN.search(path))


def files_for_tests(paths: Collection[str]) -> set[str]:
    """The tests among a repository's files, and those that serve them.

    A folder named `test` that holds no test is part of the product.
    """
    tests = set(filter(is_runnable, paths))
    folders = tuple({found[0] for path in tests if (found := _TEST_FOLDER.match(path))})
    return tests | {path for path in paths if path.startswith(folders) or _SERVES_TESTS.search(path)}


def is_code(path: str) -> bool:
    return not _NO_CODE.search(path)


def read_change(repository: Repository, commit: Commit, check: str) -> Change | str:
    """The commit's parts, or the reason for which it is left out."""
    if len(commit.parents) != 1:
        return "it is a merge" if commit.parents else "the clone has no commit before it"
    if re.match(r"(?i)revert\b", commit.subject):
        return "it is a revert, whose message does not say what to do"
    paths = repository.changed_paths(commit)
    listing = repository.listing(commit.id)
    tests = tuple(filter(files_for_tests({*listing.files, *paths}).__contains__, paths))
    fix = tuple(path for path in paths if path not in tests)
    code = tuple(filter(is_code, fix))
    if not code:
        return "it changes no code but tests" if tests else "it changes no code"
    if not tests:
        return "it changes no test file"
    runnable = tuple(path for path in tests if is_runnable(path) and path in listing.files)
    if TESTS in check and not runnable:
        return "it leaves no test file of its own to run"
    if not set(paths).isdisjoint(listing.submodules):
        return "it changes a submodule"
    if len(code) > _MOST_FILES:
        return f"it is too large for one task: over {_MOST_FILES} files of code"
    removed, added = repository.changed_lines(commit, code)
    if len(removed) + len(added) > _MOST_LINES:
        return f"it is too large for one task: over {_MOST_LINES} lines of code"
    added_tests = repository.changed_lines(commit, tests)[1]
    return Change(commit, tests, fix, code, runnable, tuple(added_tests), tuple(added), tuple(removed))


def command_for(change: Change, check: str) -> str:
    """The check with this commit's tests in it. Go and Cargo take no files, and get what stands for them."""
    words: dict[tuple[str, ...], None] = {}
    for path in change.runnable:
        if path.endswith(".go"):
            words[(posixpath.join(".", posixpath.dirname(path)),)] = None
        elif path.endswith(".rs"):
            words["--test", posixpath.basename(path.removesuffix("/main.rs")).removesuffix(".rs")] = None
        else:
            words[(f"./{path}" if path.startswith("-") else path,)] = None
    # unittest names its tests only when asked to, and no variable asks it.
    check = re.sub(r"-m +unittest(?: +discover)?(?= |$)(?!.* -v\b)", r"\g<0> -v", check)
    quoted = shlex.join(word for each in words for word in each)
    return re.sub(r"""(["']?)\{tests\}\1""", lambda found: quoted, check)
