"""Remembers which files of one folder are unchanged, so that a snapshot need not read them."""

import os
import time
from typing import NamedTuple

from sealrun.base.records import Digest
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots.tree_format import Entry, write_tree

_SECOND = 1_000_000_000
# Kernels stamp files from a clock that ticks every 10 ms at worst; some file systems keep whole seconds.
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND + _FINE_TICK

_Stamp = tuple[int, int, int, int, int]
# A name, and then its stamp.
NamedStamp = tuple[str, int, int, int, int, int]


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_dev, status.st_size


def _is_settled(ctime: int, now: int) -> bool:
    """False while a write in this very tick would leave the ctime as it is."""
    return now - ctime > (_FINE_TICK if ctime % _SECOND else _COARSE_TICK)


class Leaves(NamedTuple):
    """What lies directly in one folder, but for its folders."""

    stamps: list[NamedStamp]
    entries: list[Entry]
    size: int
    notes: dict[bytes, tuple[_Stamp, Digest]]


class StatCache:
    """Remembers the digests of one folder's files. Use it only while no process can write to the folder.

    A write through a mapping that is already open changes no timestamp, so no cache could notice it.
    """

    def __init__(self) -> None:
        self._trusted: dict[bytes, tuple[_Stamp, Digest]] = {}
        self._noted: dict[bytes, tuple[_Stamp, Digest]] = {}
        self._trees: dict[bytes, tuple[list[Entry], Digest]] = {}
        self._earlier_trees: dict[bytes, tuple[list[Entry], Digest]] = {}
        # By folder, so that one comparison does for all of its files.
        self._leaves: dict[bytes, Leaves] = {}
        self._same_leaves: dict[bytes, Leaves] = {}
        self._new_leaves: dict[bytes, Leaves] = {}

    def leaves(self, writer: ObjectWriter, folder: bytes, stamps: list[NamedStamp]) -> Leaves | None:
        """The folder's leaves, if none has changed and the writer has them. They are thereby noted again."""
        known, tree = self._leaves.get(folder), self._earlier_trees.get(folder)
        # A listing is stored after its files. The batch that first held them may have failed.
        if known is None or known.stamps != stamps or tree is None or not writer.has(tree[1]):
            return None
        self._same_leaves[folder] = known
        return known

    def note_leaves(self, folder: bytes, stamps: list[NamedStamp], entries: list[Entry]) -> None:
        """Once each of the files among them has been noted."""
        paths = (folder + os.fsencode(name) for name, *_ in stamps)
        notes = {path: self._noted[path] for path in paths if path in self._noted}
        self._new_leaves[folder] = Leaves(stamps, entries, sum(entry.size for entry in entries), notes)

    def lookup(self, path: bytes, status: os.stat_result) -> Digest | None:
        """The digest of an unchanged file, which is thereby noted again."""
        known = self._trusted.get(path)
        if known is None or known[0] != _stamp(status):
            return None
        self._noted[path] = known
        return known[1]

    def write_tree(self, writer: ObjectWriter, path: bytes, entries: list[Entry]) -> Digest:
        """Comparing a folder's entries with its last ones is far quicker than encoding them."""
        known = self._earlier_trees.pop(path, None)
        if known is None or known[0] != entries or not writer.has(known[1]):
            known = entries, write_tree(writer, entries)
        self._trees[path] = known
        return known[1]

    def begin(self) -> None:
        """Drop the notes of a pass that failed: the folder may have been written to since."""
        self._noted, self._same_leaves, self._new_leaves = {}, {}, {}
        self._earlier_trees, self._trees = self._earlier_trees | self._trees, {}

    def note(self, path: bytes, status: os.stat_result, digest: Digest) -> None:
        self._noted[path] = _stamp(status), digest

    def finish(self, whole: bool) -> None:
        """Trust this pass's notes, except where a file may yet change and keep its stamp."""
        now = time.time_ns()
        if whole:
            self._trusted, self._earlier_trees, self._leaves = {}, {}, self._same_leaves
            for leaves in self._leaves.values():
                self._trusted.update(leaves.notes)
        for folder, leaves in self._new_leaves.items():
            if all(_is_settled(stamp[1], now) for stamp in leaves.stamps):
                self._leaves[folder] = leaves
        for path, noted in self._noted.items():
            if _is_settled(noted[0][0], now):
                self._trusted[path] = noted
            else:
                self._trusted.pop(path, None)
        self._noted, self._same_leaves, self._new_leaves = {}, {}, {}
