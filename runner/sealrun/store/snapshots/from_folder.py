"""Records a folder faithfully as a snapshot."""

import os
import stat
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sealrun.base.records import Digest
from sealrun.errors import InputError, NotReadyError, SealrunError
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots.file_access import AS_IT_IS, TO_LIST, open_file, open_folder
from sealrun.store.snapshots.stat_cache import Leaves, NamedStamp, StatCache
from sealrun.store.snapshots.tree_format import EMPTY, LINK_MODE, Entry, TooLargeError, to_text, write_tree
from sealrun.store.snapshots.trees import MAX_BYTES, MAX_DEPTH, MAX_ENTRIES

__all__ = ["MAX_PATH_BYTES", "SnapshotLimits", "StatCache", "TooLargeError", "take_snapshot"]

MAX_PATH_BYTES = 4095
# What os.fsencode does, without its cost for each file.
_FILE_NAMES = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()


class SnapshotLimits(NamedTuple):
    """The most that a folder may hold and still be recorded."""

    bytes: int
    # Folders, links and special files count too.
    files: int


class _Excluded:
    """What to leave out: known by identity, whatever it is called, and by path, should it appear later."""

    def __init__(self, root: Path, paths: Collection[Path]) -> None:
        self._identities: set[tuple[int, int]] = set()
        self._paths: set[bytes] = set()
        self.parents: set[bytes] = set()
        for path in paths:
            real = Path(os.path.realpath(path))
            with suppress(OSError):
                status = real.stat()
                self._identities.add((status.st_dev, status.st_ino))
            for place in (real, Path(os.path.realpath(path.parent), path.name)):
                if place.is_relative_to(root):
                    relative = place.relative_to(root)
                    self._paths.add(os.fsencode(relative))
                    self.parents.update(os.fsencode(parent) for parent in relative.parents)

    def covers(self, path: bytes, status: os.stat_result) -> bool:
        return path in self._paths or (status.st_dev, status.st_ino) in self._identities


class _Scan:
    """One pass over a folder. It goes by descriptors, so that no link on the way can lead it outside."""

    def __init__(
        self,
        writer: ObjectWriter,
        folder: Path,
        limits: SnapshotLimits,
        cache: StatCache | None,
        exclude: Collection[Path],
        authored: bool,
    ) -> None:
        self._writer, self._folder, self._cache, self._authored = writer, folder, cache, authored
        self._limits = SnapshotLimits(min(limits.bytes, MAX_BYTES), min(limits.files, MAX_ENTRIES))
        self._root = Path(os.path.realpath(folder))
        self._excluded = _Excluded(self._root, exclude)
        self._excludes = bool(exclude)
        self._bytes = self._files = 0

    def run(self) -> Digest:
        try:
            if self._excluded.covers(b".", self._root.stat()):
                return write_tree(self._writer, [])
            return self._tree(os.fsencode(self._root), None, b"", 0)
        except OSError as error:
            raise self._unreadable(b"", error.strerror) from None

    def _tree(
        self, name: bytes, parent: int | None, prefix: bytes, level: int, own: os.stat_result | None = None
    ) -> Digest:
        cache, entries = self._cache, []
        with open_folder(name, parent, AS_IT_IS if self._authored else TO_LIST, status=own) as folder:
            listed = self._list(folder, prefix)
            stamps = [
                (child, s.st_ctime_ns, s.st_mtime_ns, s.st_ino, s.st_dev, s.st_size)
                for child, s in listed
                if not stat.S_ISDIR(s.st_mode)
            ]
            if same := self._unchanged(prefix, stamps):
                listed = [each for each in listed if stat.S_ISDIR(each[1].st_mode)]
            for child, status in self._counted(listed, prefix, level):
                try:
                    entry = self._entry(child, folder, status, prefix + child, level)
                except OSError as error:
                    raise self._unreadable(prefix + child, error.strerror) from None
                # Otherwise the making of artifacts/store would change a snapshot that leaves the store out.
                if not (entry.digest == EMPTY and prefix + child in self._excluded.parents):
                    entries.append(entry)
        if cache is None:
            return write_tree(self._writer, entries)
        leaves = same.entries if same else [entry for entry in entries if entry.kind != "folder"]
        if not same:
            cache.note_leaves(prefix, stamps, leaves)
        return cache.write_tree(self._writer, prefix, leaves + [e for e in entries if e.kind == "folder"])

    def _list(self, folder: int, prefix: bytes) -> list[tuple[str, os.stat_result]]:
        with os.scandir(folder) as listing:
            items: Iterable[os.DirEntry[str]] = listing
            if self._excludes:
                covers = self._excluded.covers
                items = (
                    i
                    for i in items
                    if not covers(prefix + os.fsencode(i.name), i.stat(follow_symlinks=False))
                )
            # One past the limit is enough to refuse the folder, and bounds the memory.
            room = self._limits.files - self._files + 1
            return [(item.name, item.stat(follow_symlinks=False)) for item in islice(items, room)]

    def _unchanged(self, prefix: bytes, stamps: list[NamedStamp]) -> Leaves | None:
        """The folder's leaves, counted, if they are as in the last pass and within the limits."""
        same = self._cache.leaves(self._writer, prefix, stamps) if self._cache else None
        if same is None:
            return None
        files, size = self._files + len(stamps), self._bytes + same.size
        if files > self._limits.files or size > self._limits.bytes:
            return None
        self._files, self._bytes = files, size
        return same

    def _counted(
        self, listed: list[tuple[str, os.stat_result]], prefix: bytes, level: int
    ) -> list[tuple[bytes, os.stat_result]]:
        found = [(name.encode(*_FILE_NAMES), status) for name, status in listed]
        for name, status in found:
            self._count(prefix + name, status, level)
        # In the order of a checkout, which then reads a pack from front to back.
        return sorted(found)

    def _count(self, path: bytes, status: os.stat_result, level: int) -> None:
        self._files += 1
        if stat.S_ISREG(status.st_mode):
            self._bytes += status.st_size
        if self._files > self._limits.files:
            passed = f"the limit of {self._limits.files:,} files"
        elif self._bytes > self._limits.bytes:
            passed = f"the limit of {self._limits.bytes:,} bytes"
        elif level >= MAX_DEPTH:
            passed = f"the depth limit of {MAX_DEPTH} levels"
        elif len(path) > MAX_PATH_BYTES:
            passed = f"the depth limit of {MAX_PATH_BYTES:,} bytes in a path"
        else:
            return
        raise TooLargeError(f"{self._folder} is past {passed}, at {to_text(path[:200])!r}.")

    def _entry(self, name: bytes, parent: int, status: os.stat_result, path: bytes, level: int) -> Entry:
        text, mode = to_text(name), stat.S_IMODE(status.st_mode)
        if self._authored:
            mode = 0o755 if mode & stat.S_IXUSR or stat.S_ISDIR(status.st_mode) else 0o644
        if stat.S_ISREG(status.st_mode):
            return Entry(text, "file", mode, self._file(name, parent, status, path), status.st_size)
        if stat.S_ISDIR(status.st_mode):
            return Entry(text, "folder", mode, self._tree(name, parent, path + b"/", level + 1, status))
        if stat.S_ISLNK(status.st_mode):
            return Entry(text, "link", LINK_MODE, target=to_text(os.readlink(name, dir_fd=parent)))
        return Entry(text, "special", mode)

    def _file(self, name: bytes, parent: int, status: os.stat_result, path: bytes) -> Digest:
        digest = self._cache.lookup(path, status) if self._cache else None
        # The batch that first held the file may have failed.
        if digest and self._writer.has(digest):
            return digest
        with open(open_file(name, parent, status, not self._authored), "rb", buffering=0) as file:
            digest = self._writer.put_file(file)
            if file.tell() != status.st_size:
                raise self._unreadable(path, "it changed while it was being read")
        if self._cache:
            self._cache.note(path, status, digest)
        return digest

    def _unreadable(self, path: bytes, reason: str | None) -> SealrunError:
        return (InputError if self._authored else NotReadyError)(
            f"Cannot read {str(self._folder / to_text(path))!r}: {reason}. "
            "Check that it exists, that this user may read it and that nothing is writing to it."
        )


def take_snapshot(
    writer: ObjectWriter,
    folder: Path,
    limits: SnapshotLimits,
    cache: StatCache | None = None,
    exclude: Collection[Path] = (),
    authored: bool = False,
) -> Digest:
    """Store a folder that nothing is writing to, and return its snapshot.

    `exclude` is left out, and so is a folder on the way to it that holds nothing else. `authored` is for a
    study's own folders: they are never chmodded, and modes become 644 or 755, so that a umask or a read-only
    install does not change a freeze.
    """
    if cache:
        cache.begin()
    snapshot = _Scan(writer, folder, limits, cache, exclude, authored).run()
    if cache:
        cache.finish(whole=True)
    return snapshot
