"""Reads the .gitignore files of a snapshot, which name what is built and not written."""

import posixpath
import re
from typing import TYPE_CHECKING

from sealrun.base.records import Digest
from sealrun.store.objects.interface import MIB, ObjectReader
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.tree_format import to_text

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class IgnoreRules:
    """Says which paths git would ignore by the rules in one snapshot. The paths need not be in it."""

    def __init__(self, objects: ObjectReader, snapshot: Digest) -> None:
        self._objects, self._snapshot = objects, snapshot
        self._specs: dict[str, GitIgnoreSpec | None] = {}
        self._folders: dict[str, bool] = {"": False}

    def ignores(self, path: str, is_folder: bool = False) -> bool:
        """Whether the path, or a folder above it, is ignored."""
        parent = path.rpartition("/")[0]
        if parent not in self._folders:
            self._folders[parent] = self.ignores(parent, True)
        return self._folders[parent] or self.names(path, is_folder)

    def names(self, path: str, is_folder: bool) -> bool:
        """Whether the nearest rule about this very path ignores it."""
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            spec, rest = self._spec("/".join(parts[:depth])), "/".join(parts[depth:]) + "/" * is_folder
            if spec and (verdict := spec.check_file(rest).include) is not None:
                return verdict
        return False

    def _spec(self, folder: str) -> "GitIgnoreSpec | None":
        if folder not in self._specs:
            entry = trees.find(self._objects, self._snapshot, posixpath.join(folder, ".gitignore"))
            digest = entry.digest if entry and entry.kind == "file" and entry.size <= 64 * MIB else None
            self._specs[folder] = _parsed(self._objects.read(digest)) if digest else None
        return self._specs[folder]


def _parsed(data: bytes) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False
        return True

    # As in git, a malformed line matches nothing.
    return GitIgnoreSpec.from_lines(filter(is_valid, to_text(data).splitlines()))
