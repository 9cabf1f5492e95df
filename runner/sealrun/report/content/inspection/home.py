"""What a call changed in HOME, less what a CLI keeps there for itself."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

from sealrun.actors.registry import adapters_behind
from sealrun.base.records import WITHHELD, Digest
from sealrun.scoring.diff import MAX_PATHS, Diff, PathDiff, diff_snapshots
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.study.frozen.frozen_study import FrozenStudy

PREFIX = "~/"
_IN_A_MEMORY_FOLDER = r"(?i)/memor(y|ies)/(?!\.git/)"


class Home:
    """Compares the snapshots of one arm's HOME.

    A CLI's own folder holds its traces and state, which are left out. It also holds what a later call may
    load, which is shown: instruction files, skills, sub-agents, folders of memories, and whatever the study
    declares as memory.
    """

    def __init__(self, study: FrozenStudy, arm: str) -> None:
        self._objects = study.objects
        adapters = adapters_behind(study.actors[arm].cli)
        known = [adapter.files for adapter in adapters]
        self._folders = [files.home_folder for files in known if files.home_folder]
        self._own = [*self._folders, *(pattern for files in known for pattern in files.home_files)]
        rules = study.manifest.audit.rules
        declared = (path for path in (rules.memory_files if rules else ()) if path.startswith(PREFIX))
        self._memory = [
            *(f"{files.home_folder}/{name}" for files in known for name in files.instructions),
            # A CLI unpacks the skills that it comes with into a hidden folder there.
            *(f"{folder}/[!.]*" for files in known for folder in files.skill_folders),
            *(path.removeprefix(PREFIX).rstrip("/") for path in declared),
        ]
        self._agent_files = [adapter.agent_files for adapter in adapters if adapter.agent_files]

    def changes(self, before: Digest | None, after: Digest | None) -> Iterator[trees.Change] | None:
        """The files that differ, by paths that start with ~/. None if a snapshot is missing or withheld."""
        if not (before and after) or WITHHELD in (before, after):
            return None
        found = (change for last in (False, True) for change in self._changes(before, after, last))
        return (change._replace(path=PREFIX + change.path) for change in found)

    def diff(self, before: Digest | None, after: Digest | None) -> Diff | None:
        """As `changes`, with a patch for each text file."""
        if not (before and after) or WITHHELD in (before, after):
            return None
        paths: list[PathDiff] = []
        unlisted = 0
        for last in (False, True):
            found = self._changes(before, after, last)
            listed = list(islice(found, MAX_PATHS - len(paths)))
            compared = self._compared(listed) if listed else []
            paths += compared
            unlisted += len(listed) - len(compared) + sum(1 for _ in found)
        return Diff(before=before, after=after, paths=tuple(paths), unlisted=unlisted)

    def _changes(self, before: Digest, after: Digest, last: bool) -> Iterator[trees.Change]:
        """Other programs' hidden folders come `last`, so that a package cache cannot crowd out a note."""
        for change in trees.diff_files(self._objects, before, after) if before != after else ():
            path, is_memory = change.path, self._is_memory(change.path)
            is_hidden = path.startswith(".") and "/" in path and not is_memory
            if is_hidden == last and (is_memory or not _matches(path, self._own)):
                yield change

    def _is_memory(self, path: str) -> bool:
        if _matches(path, self._memory):
            return True
        patterns = (_IN_A_MEMORY_FOLDER, *self._agent_files)
        return _matches(path, self._folders) and any(re.search(pattern, path) for pattern in patterns)

    def _compared(self, changes: list[trees.Change]) -> list[PathDiff]:
        """Compares snapshots of these files alone, so that no trace is read."""
        scratch = MemoryObjects(self._objects)
        sides = (
            {c.path: c.before for c in changes if c.before},
            {c.path: c.after for c in changes if c.after},
        )
        before, after = (trees.with_entries(scratch, trees.EMPTY, entries) for entries in sides)
        found = diff_snapshots(scratch, before, after)
        paths = []
        for each in found.paths:
            if any(side and side.kind != "folder" for side in (each.before, each.after)):
                quote = '"' * each.path.startswith('"')
                paths.append(each.model_copy(update={"path": quote + PREFIX + each.path.removeprefix(quote)}))
        return paths


def _matches(path: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*") for pattern in patterns)
