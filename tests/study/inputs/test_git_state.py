import os
import subprocess

from sealrun.study.inputs.git_state import GitState, git_state
from tests.support.study_folder import write


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files):
    git(write(folder, files), "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "First")
    return git(folder, "rev-parse", "HEAD")


def test_there_is_no_state_without_a_commit_or_without_git(tmp_path, monkeypatch):
    git(tmp_path, "init")
    assert git_state(tmp_path, []) is None
    commit(tmp_path, {"a": ""})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert git_state(tmp_path, []) is None


def test_only_the_studys_folder_makes_it_dirty(tmp_path):
    head, folder = commit(tmp_path, {"study/a": "", "other": ""}), tmp_path / "study"
    write(tmp_path, {"other": "changed", "study/artifacts/store/pack": ""})
    ignore = [folder / "artifacts/store", tmp_path.parent]
    write(folder, {"study.schema.json": "{}"})
    assert git_state(folder, ignore) == GitState(commit=head, dirty=False)
    assert git_state(write(folder, {"new": ""}), ignore) == GitState(commit=head, dirty=True)


def test_a_repositorys_own_programs_are_not_run(tmp_path):
    commit(tmp_path, {"a": "1", ".gitattributes": "a filter=mark"})
    for key in ("core.fsmonitor", "filter.mark.clean"):
        git(tmp_path, "config", key, f"touch {tmp_path}/ran; false")
    assert git_state(write(tmp_path, {"a": "2"}), []).dirty
    assert not (tmp_path / "ran").exists()
