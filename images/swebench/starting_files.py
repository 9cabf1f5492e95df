"""Puts the files of an instance's test patch back as they were before the actor began.

SWE-bench checks them out from the instance's base commit. A workspace has none of the image's history, so
they come from its starting commit.
"""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from resolution import BrokenEnvironmentError

# Every starting commit has this committer and time. A commit that the actor made or amended has another.
_COMMITTER = b"\ncommitter Developer <developer@example.org> 1577836800 +0000\n"


class Repository:
    """The workspace's .git, with an index of its own, since the actor's may be locked or half merged."""

    def __init__(self, index: Path) -> None:
        # Named outright, a repository is used whoever owns it.
        own = {"GIT_DIR": ".git", "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": str(index)}
        self._env = {**os.environ, **own, "GIT_NO_REPLACE_OBJECTS": "1"}

    def starting_commit(self) -> str:
        """It is looked for among all objects, since no branch need lead to it any more."""
        if not Path(".git").is_dir():
            raise BrokenEnvironmentError(
                "the workspace has no .git. The image lacks one, or the actor removed it"
            )
        objects = self._git("cat-file", "--batch-all-objects", "--batch-check").decode().splitlines()
        commits = [line.split()[0] for line in objects if " commit " in line]
        found = [each for each in commits if _COMMITTER in self._git("cat-file", "commit", each)]
        if len(found) != 1:
            raise BrokenEnvironmentError(
                f"the workspace's .git has {len(found)} starting commits, and not one"
            )
        return found[0]

    def restore(self, commit: str, patch: Path) -> None:
        """Each file that the patch changes gets its content in `commit`, and each that it adds is removed."""
        self._git("read-tree", commit)
        self._git("apply", "--cached", "--whitespace=nowarn", str(patch))
        changes = self._git("diff-index", "--cached", "--name-status", "--no-renames", "-z", commit).split(
            b"\0"
        )
        self._git("read-tree", commit)
        for kind, path in zip(changes[::2], map(os.fsdecode, changes[1::2])):
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            elif os.path.lexists(path):
                os.remove(path)
            if kind != b"A":
                self._git("checkout-index", "--force", "--", path)

    def _git(self, *words: str) -> bytes:
        try:
            done = subprocess.run(
                ["git", *words], env=self._env, stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise BrokenEnvironmentError(f"git cannot be started: {error.strerror}") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise BrokenEnvironmentError(
                f"the test files cannot be restored, since `git {words[0]}` said: {said}"
            )
        return done.stdout
