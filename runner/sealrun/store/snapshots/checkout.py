"""Makes a folder hold a snapshot, never writing outside it or through a link."""

import errno
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from sealrun.base.records import Digest
from sealrun.errors import EvidenceError, InputError, NotReadyError, SealrunError
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots.file_access import TO_CHANGE, is_folder, open_folder, remove
from sealrun.store.snapshots.stat_cache import StatCache
from sealrun.store.snapshots.tree_format import EMPTY, Entry, read_tree, to_bytes, to_text
from sealrun.store.snapshots.trees import contents, diff, measure, subtree

# Gives the modification time of the file at a path, in nanoseconds.
Times = Callable[[str], int]

# No setuid or setgid: a stranger's snapshot must not leave a program that runs as this user.
_SAFE_MODE = 0o1777
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
_WRONG_PLACE = (errno.EEXIST, errno.ENOTDIR, errno.EACCES, errno.ENAMETOOLONG, errno.ELOOP, errno.ENOENT)
# Within a snapshot no name is given twice, so it is the disk that takes two for one, as macOS's does.
_WRONG_NAME = (errno.EEXIST, errno.EILSEQ)


def _unwritable(path: Path, error: OSError) -> SealrunError:
    return (InputError if error.errno in _WRONG_PLACE else NotReadyError)(
        f"Cannot write {str(path)!r}: {error.strerror}. Use a folder that this user may write to, with room."
    )


def _unnameable(path: Path, error: OSError) -> SealrunError:
    return InputError(
        f"Cannot write {str(path)!r}: {error.strerror}. This disk may ignore case in names, or "
        "allow only UTF-8. Use a case-sensitive volume, or read single files with `sealrun cat`."
    )


class _Writing:
    """One pass that changes a folder. Files are only ever created, each by one name in an open folder."""

    def __init__(
        self,
        objects: ObjectReader,
        folder: Path,
        owner: tuple[int, int] | None,
        cache: StatCache | None,
        shared: bool,
        times: Times | None,
    ) -> None:
        self._shared, self._times = shared, times
        self._objects, self._folder, self._owner, self._cache = objects, folder, owner, cache
        self.specials: list[str] = []

    def run(self, before: Digest, after: Digest, growth: int, fresh: bool) -> None:
        if growth > (free := shutil.disk_usage(self._folder).free):
            raise NotReadyError(
                f"Snapshot {after} needs {growth:,} bytes in {self._folder}, where {free:,} are free. "
                "Make room, or use another disk."
            )
        if self._cache:
            self._cache.begin()
        with open_folder(os.fsencode(os.path.realpath(self._folder)), None, TO_CHANGE) as root:
            self._fill(root, before, after, b"", fresh)
        if self._cache:
            self._cache.finish(whole=fresh)

    def _fill(self, folder: int, before: Digest, after: Digest, prefix: bytes, fresh: bool) -> None:
        if before != after:
            olds = {entry.name: entry for entry in read_tree(self._objects, before)}
            news = {entry.name: entry for entry in read_tree(self._objects, after)}
            for name in olds.keys() - news.keys():
                remove(to_bytes(name), folder)
            for name, new in news.items():
                if new != olds.get(name):
                    try:
                        self._place(folder, olds.get(name), new, prefix, fresh)
                    except OSError as error:
                        explain = _unnameable if error.errno in _WRONG_NAME else _unwritable
                        raise explain(self._folder / to_text(prefix) / name, error) from None
        if self._owner:
            os.fchown(folder, *self._owner)

    def _place(self, parent: int, old: Entry | None, new: Entry, prefix: bytes, fresh: bool) -> None:
        name = to_bytes(new.name)
        path = prefix + name
        if old and old.kind == new.kind == "folder" and is_folder(name, parent):
            mode = None if old.mode == new.mode else new.mode & _SAFE_MODE
            with open_folder(name, parent, TO_CHANGE, mode) as folder:
                self._fill(folder, subtree(old), subtree(new), path + b"/", fresh=False)
            return
        if not fresh:
            # Even for a change of mode alone, since the old file may have a hard link elsewhere.
            remove(name, parent)
        if new.kind in ("folder", "shared"):
            inner = contents(new) if self._shared else subtree(new)
            os.mkdir(name, 0o700, dir_fd=parent)
            with open_folder(name, parent, TO_CHANGE, new.mode & _SAFE_MODE) as folder:
                self._fill(folder, EMPTY, inner, path + b"/", fresh=True)
        elif new.digest:
            self._file(name, parent, new, new.digest, path)
        elif new.target:
            os.symlink(to_bytes(new.target), name, dir_fd=parent)
            if self._owner:
                os.chown(name, *self._owner, dir_fd=parent, follow_symlinks=False)
        else:
            self.specials.append(to_text(path))

    def _file(self, name: bytes, parent: int, entry: Entry, digest: Digest, path: bytes) -> None:
        descriptor = os.open(name, _NEW_FILE, 0o600, dir_fd=parent)
        try:
            if self._copy(digest, descriptor, entry.size) != entry.size:
                raise EvidenceError(
                    f"Object {digest} does not have the {entry.size:,} bytes that the snapshot gives for "
                    f"{to_text(path)!r}."
                )
            if self._owner:
                os.fchown(descriptor, *self._owner)
            os.fchmod(descriptor, entry.mode & _SAFE_MODE)
            if self._times:
                os.utime(descriptor, ns=(self._times(to_text(path)),) * 2)
            if self._cache:
                self._cache.note(path, os.fstat(descriptor), digest)
        except (SealrunError, OSError):
            # Bytes that failed their check must not pass for the file.
            os.unlink(name, dir_fd=parent)
            raise
        finally:
            os.close(descriptor)

    def _copy(self, digest: Digest, descriptor: int, limit: int) -> int:
        size = 0
        for chunk in self._objects.stream(digest):
            size += len(chunk)
            if size > limit:
                break
            while chunk:
                chunk = chunk[os.write(descriptor, chunk) :]
        return size


def checkout(
    objects: ObjectReader,
    snapshot: Digest,
    folder: Path,
    owner: tuple[int, int] | None = None,
    cache: StatCache | None = None,
    shared: bool = True,
    times: Times | None = None,
) -> list[str]:
    """Fill a new or empty folder. Returns the paths of the special files, which are not created.

    Without `shared`, each shared folder is left empty, as the place to mount it.
    """
    extent = measure(objects, snapshot, shared)
    writing = _Writing(objects, folder, owner, cache, shared, times)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.listdir(folder):
            raise InputError(f"{folder} is not empty. Name a new or empty folder.")
        writing.run(EMPTY, snapshot, extent.bytes, fresh=True)
    except OSError as error:
        raise _unwritable(folder, error) from None
    return writing.specials


def update(
    objects: ObjectReader,
    before: Digest,
    after: Digest,
    folder: Path,
    owner: tuple[int, int] | None = None,
    cache: StatCache | None = None,
    times: Times | None = None,
) -> None:
    """Make a folder that holds `before` hold `after`, touching only what differs. Shared ones stay empty."""
    # Going through the changes first also checks every tree and limit before anything is written.
    growth = sum(
        (change.after.size if change.after else 0) - (change.before.size if change.before else 0)
        for change in diff(objects, before, after)
    )
    try:
        _Writing(objects, folder, owner, cache, False, times).run(before, after, growth, fresh=False)
    except OSError as error:
        raise _unwritable(folder, error) from None


def remove_folder(folder: Path) -> None:
    """Remove a folder of any depth and modes, if it is there. Links are removed, never followed."""
    try:
        remove(os.fsencode(folder), None)
    except OSError as error:
        raise NotReadyError(f"Cannot remove {folder}: {error.strerror}. Remove it as its owner.") from None
