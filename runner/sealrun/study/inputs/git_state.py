"""Asks git which commit a study's folder is at, and whether it has changed since."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

from sealrun.base.records import Record
from sealrun.study.inputs.folder_scan import SCHEMA_FILE, real

_SECONDS = 60


class GitState(Record):
    """The commit that a study's folder was at, and whether it had uncommitted changes."""

    commit: str
    dirty: bool


def git_state(folder: Path, ignore: Collection[Path]) -> GitState | None:
    """Ask git for the state of a study's folder.

    None without git or a commit. Only `folder`, less `ignore` and the schema, can make it dirty.
    """
    folder = real(folder)
    commit = _git(folder, {}, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
    if commit is None:
        return None
    inside = [path.relative_to(folder) for path in map(real, ignore) if folder in path.parents]
    paths = [".", *(f":(exclude,literal){path}" for path in (*inside, SCHEMA_FILE))]
    options = ["--porcelain", "--untracked-files=all", "--ignore-submodules=dirty"]
    status = _git(folder, _without_programs(folder), "status", *options, "--", *paths)
    # A state that git could not tell is not a clean one.
    return GitState(commit=commit.strip(), dirty=status != "")


def _without_programs(folder: Path) -> dict[str, str]:
    """A repository that came in an archive can name programs for `git status` to run."""
    listing = _git(folder, {}, "config", "--show-scope", "--name-only", "-z", "--get-regexp", r"^filter\.")
    words = (listing or "").split("\0")
    filters = zip(words[::2], words[1::2], strict=False)
    return {name: "" for scope, name in filters if scope not in ("system", "global")}


def git_environment(settings: dict[str, str]) -> dict[str, str]:
    """The variables for running git with `settings`, and with no hook that a repository could name."""
    settings = {"core.fsmonitor": "false", "core.hooksPath": os.devnull, **settings}
    # Inside a git hook, GIT_DIR and its kin would point at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    env["GIT_CONFIG_COUNT"] = str(len(settings))
    for index, (name, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": name, f"GIT_CONFIG_VALUE_{index}": value}
    return env


def _git(folder: Path, settings: dict[str, str], *arguments: str) -> str | None:
    env = git_environment(settings)
    command = ["git", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(done.stdout) if done.returncode == 0 else None
