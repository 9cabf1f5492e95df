"""Files from git become a clean starting commit. The real git is the judge."""

import pytest

from sealrun.study.loader import load_study
from tests.support.repository import commit, frozen, git, workspaces
from tests.support.study_folder import CHECK, TASK, problems, study, write

SOURCE = {"git": "../repo"}
ARMS = {"without": {"remove": ["notes/AGENTS.md"]}, "theirs": {}, "ours": {"files": "ours"}}


def test_every_arm_starts_clean_with_exact_bytes_and_nothing_to_recover(tmp_path):
    repo = tmp_path / "repo"
    # Names that git sorts its own way, and sizes about the end of a deflate block.
    files = {"a.b": "", "a/b": "1", "a0": "2", "é \n*": "3", "crlf.txt": "a\r\nb\r\n", "page.j2": "{{ x }}"}
    files |= {f"big{size}": "x" * size for size in (65523, 65524, 65525, 600_000)}
    write(repo, {"run.sh": "#!/bin/sh\n"}).joinpath("run.sh").chmod(0o755)
    (repo / "link").symlink_to("a/b")
    commit(repo, files | {"notes/AGENTS.md": "REMOVED", ".gitignore": ".agents\nbuilt"})
    start = commit(repo, {".gitattributes": "*.txt eol=crlf\na0 export-ignore\n"})
    commit(repo, {"solution": "LATER"})
    write(repo, {"built": "", "a0": "uncommitted"})
    folder = study(tmp_path / "s", {"ours/.agents/skill": "s"}, files=SOURCE | {"ref": start}, arms=ARMS)
    found = workspaces(folder, tmp_path / "w")
    for root in found.values():
        assert git(root, "status", "--porcelain", "--ignored") == git(root, "fsck", "--strict") == ""
        assert git(root, "stash", "--all") == "No local changes to save"
        assert git(root, "rev-list", "--all", "--count") == "1"
        assert "LATER" not in git(root, "cat-file", "--batch-all-objects", "--batch")
        assert not (root / "built").exists()
        assert all(
            (root / name).read_bytes() == text.encode() for name, text in files.items() if name != "crlf.txt"
        )
    assert git(found["theirs", "t"], "rev-parse", "HEAD^{tree}") == git(
        repo, "rev-parse", f"{start}^{{tree}}"
    )
    assert "REMOVED" not in git(found["without", "t"], "cat-file", "--batch-all-objects", "--batch")
    assert not (found["without", "t"] / "notes").exists()
    assert ".agents/skill" in git(found["ours", "t"], "ls-files")
    git(write(found["ours", "t"], {"a0": "new"}), "commit", "-am", "Work")


def test_the_same_files_give_the_same_commit_but_another_source_commit_is_another_input(tmp_path):
    commit(tmp_path / "repo", {"a": "1"})
    folder = study(tmp_path / "s", files=SOURCE)
    first = frozen(folder)
    commit(tmp_path / "repo", {})
    second = frozen(folder)
    assert first.repositories == second.repositories
    assert first.inputs.digest() != second.inputs.digest()


@pytest.mark.parametrize("shallow", [False, True])
def test_history_keeps_ancestors_only_and_warns(tmp_path, shallow):
    commit(tmp_path / "full", {"a": "1"})
    start = commit(tmp_path / "full", {"a": "2"})
    commit(tmp_path / "full", {"a": "LATER"})
    git(tmp_path, "clone", *["--depth=2"] * shallow, (tmp_path / "full").as_uri(), "repo")
    folder = study(tmp_path / "s", files=SOURCE | {"ref": "HEAD~", "history": True})
    assert "can recover a removed file" in load_study(folder).warnings[0]
    (root,) = workspaces(folder, tmp_path / "w").values()
    assert (git(root, "rev-parse", "HEAD~"), git(root, "status", "-s"), git(root, "fsck")) == (start, "", "")
    assert git(root, "rev-list", "--count", "HEAD") == ("2" if shallow else "3")
    assert "LATER" not in git(root, "cat-file", "--batch-all-objects", "--batch")
    assert frozen(folder).inputs == frozen(folder).inputs


@pytest.mark.parametrize(("place", "source"), [("evals/s", "../.."), (".", ".")])
def test_the_study_is_left_out_of_its_repository_and_bars_history(tmp_path, place, source):
    contents = {"hidden/test.sh": "", "ours/AGENTS.md": ""}
    tasks = [TASK | {"checks": [{"id": "c", "run": ["true"], "files": "hidden"}]}]
    keys = {"arms": {"ours": {"files": "ours"}, "plain": {}}, "tasks": tasks}
    folder = study(tmp_path / "repo" / place, contents, files={"git": source}, **keys)
    commit(tmp_path / "repo", {"code": ""})
    assert git(workspaces(folder, tmp_path / "w")["plain", "t"], "ls-files") == "code"
    study(folder, files={"git": source, "history": True}, **keys)
    assert "the history holds" in problems(folder)[0]


def test_submodules_and_lfs_pointers_are_named(tmp_path):
    commit(tmp_path / "repo/vendor", {"a": ""})
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
    commit(tmp_path / "repo", {"model.bin": pointer, ".gitattributes": "*.bin filter=lfs -text"})
    warnings = "\n".join(load_study(study(tmp_path / "s", files=SOURCE)).warnings)
    assert "empty folders: `vendor`" in warnings
    assert "pointers: `model.bin`" in warnings


def test_a_tasks_arm_files_lie_over_the_arms_and_its_removals_stay_in_that_task(tmp_path):
    commit(tmp_path / "repo", {"a": "", "AGENTS.md": "theirs"})
    tasks = [TASK | {"arms": {"x": {"files": "own", "remove": ["a"]}}}, TASK | {"id": "u"}]
    contents = {"own/AGENTS.md.j2": "{{ 1 + 1 }}", "x/AGENTS.md": "arm"}
    folder = study(tmp_path / "s", contents, files=SOURCE, arms={"x": {"files": "x"}}, tasks=tasks)
    found = workspaces(folder, tmp_path / "w").items()
    assert {
        task: (git(root, "show", "HEAD:AGENTS.md"), (root / "a").exists()) for (_, task), root in found
    } == {
        "t": ("2", False),
        "u": ("arm", True),
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"files": SOURCE | {"ref": "v1.O"}}, "has no commit `v1.O`. Did you mean `v1.0`?"),
        ({"files": SOURCE | {"ref": "--all"}}, "has no commit"),
        ({"files": {"git": "../rep"}}, "Did you mean `../repo`?"),
        ({"files": {"git": "."}}, "git cannot read `.`"),
        ({"files": {"git": "file:///repo"}}, "takes no address"),
        ({"files": {"ref": "main"}}, "has no `git`"),
        ({"files": SOURCE | {"rev": "main"}}, "unknown key `rev`"),
        ({"files": {"git": "../repo/docs", "history": True}}, "whole repository"),
        ({"arms": {"a": {"remove": ["../x"]}}}, "not a path inside the workspace"),
        ({"arms": {"a": {"remove": [".git"]}}}, "cannot name .git"),
        (
            {"tasks": [{"id": "t", "prompt": "p", "checks": [CHECK], "arms": {"onyl": {}}}]},
            "Did you mean `only`?",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, keys, message):
    commit(tmp_path / "repo", {"docs/a": ""})
    git(tmp_path / "repo", "tag", "v1.0")
    (problem,) = problems(study(tmp_path / "s", **keys))
    assert problem.startswith("study.yaml:")
    assert message in problem


@pytest.mark.parametrize("files", [SOURCE, "../repo"])
def test_a_removal_that_matches_nothing_gives_the_likely_path(tmp_path, files):
    commit(tmp_path / "repo", {"docs/AGENTS.md": ""})
    folder = study(tmp_path / "s", files=files, arms={"a": {"remove": ["agents.md", "./docs/"]}})
    (warning,) = (text for text in load_study(folder).warnings if "`remove`" in text)
    assert "Did you mean `docs/AGENTS.md`?" in warning
