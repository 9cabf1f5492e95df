"""Records a folder faithfully as a snapshot."""

import os
import stat
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sealrun.base.records import Digest
from sealrun.errors import InputError, NotReadyError, SealrunError
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots.file_access import AS_IT_IS, TO_LIST, open_file, open_folder
from sealrun.store.snapshots.stat_cache import StatCache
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

    def _tree(self, name: bytes, parent: int | None, prefix: bytes, level: int) -> Digest:
        entries = []
        with open_folder(name, parent, AS_IT_IS if self._authored else TO_LIST) as folder:
            for child, status in self._list(folder, prefix, level):
                try:
                    entry = self._entry(child, folder, status, prefix + child, level)
                except OSError as error:
                    raise self._unreadable(prefix + child, error.strerror) from None
                # Otherwise the making of artifacts/store would change a snapshot that leaves the store out.
                if not (entry.digest == EMPTY and prefix + child in self._excluded.parents):
                    entries.append(entry)
        if self._cache:
            return self._cache.write_tree(self._writer, prefix, entries)
        return write_tree(self._writer, entries)

    def _list(self, folder: int, prefix: bytes, level: int) -> list[tuple[bytes, os.stat_result]]:
        found = []
        with os.scandir(folder) as listing:
            for item in listing:
                name, status = item.name.encode(*_FILE_NAMES), item.stat(follow_symlinks=False)
                if not (self._excludes and self._excluded.covers(prefix + name, status)):
                    self._count(prefix + name, status, level)
                    found.append((name, status))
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
            return Entry(text, "folder", mode, self._tree(name, parent, path + b"/", level + 1))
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
