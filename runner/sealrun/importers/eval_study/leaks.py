"""Finds the tasks whose solution a treatment holds or quotes, as one that is newer than their commits may."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from sealrun.importers.commits.changes import is_code
from sealrun.importers.commits.prompts import logic_in, squeezed
from sealrun.study.inputs.git_files import Listing, read_committed, steps_to
from sealrun.study.manifest.root import Manifest
from sealrun.study.reading.text import read_start

# A shorter line may well be written twice by chance.
_TELLING_LENGTH = 24


def tasks_within(
    study: Path, manifest: Manifest, commits: Mapping[str, Listing], copied: Collection[str]
) -> Iterator[str]:
    """Those whose commit changes code or tests at one of the repository's paths that an arm has a copy of."""
    for task in (task for task in manifest.tasks if task.id in commits and task.solution and copied):
        folders = {task.solution and task.solution.files, *(check.files for check in task.checks)}
        files = (
            (path.relative_to(study / top).as_posix(), path)
            for top in folders
            if top
            for path in _files(study / top)
        )
        inside = ((name, path) for name, path in files if not {".", *steps_to(name)}.isdisjoint(copied))
        if any(is_code(name) and _before(commits[task.id], name) != _text(path) for name, path in inside):
            yield task.id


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
            before = _before(commit, name)
            yield from set(logic_in(_text(path).splitlines())).difference(logic_in(before.splitlines()))


def _before(commit: Listing, name: str) -> str:
    return read_committed(commit, name).decode(errors="replace") if name in commit.files else ""


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("*")) if os.path.isfile(path) and not path.is_symlink())


def _text(path: Path) -> str:
    return read_start(path).decode(errors="replace")
