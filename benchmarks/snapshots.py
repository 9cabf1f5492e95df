"""Snapshots and checkouts of 20,000 files, beside git and cp: python -m benchmarks.snapshots [ROUNDS]."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from itertools import count, pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.support.contents import Contents, bytes_in
from benchmarks.support.measuring import interleaved, reached, timed
from benchmarks.support.studies import require_passed, sealrun, write_study
from sealrun.evidence.catalog import Catalog
from sealrun.store.backends.local import LocalBackend
from sealrun.store.objects.packed import PackedObjects
from sealrun.store.snapshots.trees import EMPTY
from sealrun.study.manifest.limits import Limits
from sealrun.supervisor.calls.folders import Folder

FILES, BYTES = 20_000, 300_000_000
CHAINS, CALL_SECONDS = 6, 5


def settled(work: Callable[[], object]) -> float:
    """Neither side pays for writing back what the other left in the page cache."""
    os.sync()
    return timed(work)


class Contest:
    """Ours is what the supervisor does in its own process, durably. git and cp sync nothing by default.

    Nothing is deleted between rounds, because ext4 is slow to create files just after it has removed many.
    """

    def __init__(self, scratch: Path) -> None:
        self._places = (scratch / str(number) for number in count())
        self.tree = self.store = self.repository = next(self._places)
        Contents(seed=1).write_tree(self.tree, FILES, BYTES)
        self._snapshot = EMPTY

    def _open(self) -> PackedObjects:
        return PackedObjects(LocalBackend(self.store), ["packs"])

    def first_snapshot(self) -> float:
        self.store = next(self._places)
        self._objects, self._folder = self._open(), Folder(self.tree, None)
        return settled(self._take)

    def next_snapshot(self) -> float:
        return settled(self._take)

    def _take(self) -> None:
        with self._objects.batch() as batch:
            self._snapshot = self._folder.take(batch, Limits())

    def first_git(self) -> float:
        self.repository = next(self._places)
        self._git("init", "--quiet")
        return self.next_git()

    def next_git(self) -> float:
        return settled(lambda: [self._git("add", "-A"), self._git("write-tree")])

    def _git(self, *arguments: str) -> bytes:
        env = {"GIT_DIR": str(self.repository), "GIT_WORK_TREE": str(self.tree), "PATH": os.environ["PATH"]}
        return subprocess.check_output(["git", *arguments], cwd=self.tree, env=env)

    def new_chain(self) -> float:
        self.laid = next(self._places)
        return settled(lambda: Folder(self.laid, None).lay(self._open(), self._snapshot))

    def copy(self) -> float:
        return settled(lambda: subprocess.check_call(["cp", "-a", self.tree, next(self._places)]))


def wait_of_a_chain(tree: Path, folder: Path) -> float:
    """In a real run on that tree, from one chain's receipt to the next one's intent."""
    shutil.copytree(tree, folder / "study/tree")
    checks = [{"id": "said", "response_contains": "ok"}]
    study = write_study(
        folder / "study",
        files="tree",
        actor={
            "cli": "command",
            "command": ["sh", "-c", f'sleep {CALL_SECONDS}; test -n "$(ls)" && echo ok'],
        },
        tasks=[{"id": f"t{n}", "prompt": "Go.", "checks": checks} for n in range(CHAINS)],
    )
    sealrun(folder / "store", "run", study, "--jobs", 1)
    require_passed(folder / "store", CHAINS)
    evidence = Catalog(LocalBackend(folder / "store")).find("latest")
    journals = (evidence.journal(chain).events for chain in evidence.study.chains)
    return median((after[0].at - before[-1].at).total_seconds() for before, after in pairwise(journals))


def compare(
    work: str, most: float, rounds: int, ours: Callable[[], float], **baseline: Callable[[], float]
) -> bool:
    found, (name,) = interleaved(rounds, ours=ours, **baseline), baseline
    beside = f"{found['ours']:.3f} s, against {found[name]:.3f} s."
    return reached(work, found["ours"] / found[name], most, f" times {name}", beside)


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 5
    with TemporaryDirectory() as scratch:
        contest = Contest(Path(scratch))
        work = f"First snapshot of {FILES:,} files, {bytes_in(contest.tree) / 1e6:.0f} MB"
        met = [compare(work, 0.6, rounds, contest.first_snapshot, git=contest.first_git)]
        stored = bytes_in(contest.store)
        print(f"Stored: {stored / 1e6:.0f} MB, against {bytes_in(contest.repository) / 1e6:.0f} MB for git.")
        met += [
            compare("Unchanged snapshot", 1.5, 3 * rounds, contest.next_snapshot, git=contest.next_git),
            reached("Stored by the unchanged snapshots", bytes_in(contest.store) - stored, 1000, " bytes"),
            compare("The work of laying a new chain", 0.5, rounds, contest.new_chain, cp=contest.copy),
        ]
        copy, wait = contest.copy(), wait_of_a_chain(contest.tree, Path(scratch, "run"))
        work = f"A new chain's wait, after a call of {CALL_SECONDS} s"
        met.append(reached(work, wait / copy, 0.5, " times cp", f"{wait:.3f} s, against {copy:.3f} s."))
        subprocess.run(["diff", "-rq", contest.tree, contest.laid], check=True)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
