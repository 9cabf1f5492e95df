"""Finds the tasks whose solution a treatment quotes, as one that was written after their commits may."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from sealrun.importers.commits.changes import is_code
from sealrun.importers.commits.prompts import logic_in, squeezed
from sealrun.study.inputs.git_files import Listing, read_committed
from sealrun.study.manifest.root import Manifest
from sealrun.study.reading.text import read_start

# A shorter line may well be written twice by chance.
_TELLING_LENGTH = 24


def tasks_given_away(
    study: Path, manifest: Manifest, commits: Mapping[str, Listing], arms: Path
) -> Iterator[str]:
    """`commits` has each task's files by its id, and `arms` is the folder of the arms' files."""
    given = squeezed("".join(_text(path) for path in _files(arms)))
    for task in manifest.tasks:
        if task.id in commits and task.solution and task.solution.files:
            lines = _added_lines(study / task.solution.files, commits[task.id])
            if any(len(line) >= _TELLING_LENGTH and line in given for line in lines):
                yield task.id


def _added_lines(solution: Path, commit: Listing) -> Iterator[str]:
    for path in _files(solution):
        if is_code(name := path.relative_to(solution).as_posix()):
            before = read_committed(commit, name).decode(errors="replace") if name in commit.files else ""
            yield from set(logic_in(_text(path).splitlines())).difference(logic_in(before.splitlines()))


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("*")) if os.path.isfile(path) and not path.is_symlink())


def _text(path: Path) -> str:
    return read_start(path).decode(errors="replace")
