"""A store in a folder: one file for each key."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sealrun.base.system import sync
from sealrun.errors import EvidenceError, SealrunError
from sealrun.store.backends.interface import (
    Backend,
    MissingKeyError,
    StagedFile,
    checked_key,
    checked_prefix,
    disk_errors,
    is_key,
    sweep_staged,
    unavailable,
)

STAGING = ".staging"
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG)
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


def _open_unfollowed(path: str, flags: int) -> int:
    # A store may come from a stranger, with a link or a FIFO in a file's place.
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


class LocalBackend(Backend):
    """A store in a local folder. A hard link gives each finished file its name, so none is overwritten."""

    survives_fork = True

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))
        self.location = str(self.root)
        self._durable: set[Path] = set()

    def create(self, key: str, data: bytes) -> bool:
        checked_key(key)
        with self.stage() as staged:
            staged.append(data)
            return self.create_from(key, staged)

    def stage(self) -> StagedFile:
        with disk_errors(self.location):
            self._make_folder(self.root / STAGING)
        return StagedFile(self.root / STAGING)

    def sweep(self, remove: bool) -> list[Path]:
        with disk_errors(self.location):
            return sweep_staged(self.root / STAGING, remove)

    def create_from(self, key: str, staged: StagedFile) -> bool:
        path = self.root / checked_key(key)
        staged.flush(durably=True)
        with disk_errors(self.location):
            self._make_folder(path.parent)
            try:
                # Unlike a rename, a link fails if the name is taken.
                os.link(staged.path, path)
                created = True
            except FileExistsError:
                created = False
            # The loser of a race syncs too, as it is about to rely on the winner's file.
            sync(path.parent)
        return created

    def _make_folder(self, folder: Path) -> None:
        if folder.is_dir() and (folder in self._durable or not folder.is_relative_to(self.root)):
            return
        if folder != folder.parent:
            self._make_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir()
            if folder == self.root:
                # The default store lies in the user's repository, and holds what nobody has redacted.
                (folder / ".gitignore").write_text("*\n")
        # Also when it was there already: whoever made it may not have synced it yet.
        if os.access(folder.parent, os.R_OK):
            sync(folder.parent)
        self._durable.add(folder)

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        return self._read(key, start, length)[0]

    def read_tail(self, key: str, length: int) -> tuple[bytes, int]:
        return self._read(key, -length, length)

    def size(self, key: str) -> int:
        return self._read(key, 0, 0)[1]

    def _read(self, key: str, start: int, length: int | None) -> tuple[bytes, int]:
        try:
            with open(f"{self.location}/{checked_key(key)}", "rb", opener=_open_unfollowed) as file:
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode):
                    raise FileNotFoundError(errno.ENOENT, "not a file")
                size = status.st_size
                start = file.seek(max(0, size + start) if start < 0 else min(start, size))
                return file.read(size - start if length is None else min(length, size - start)), size
        except OSError as error:
            raise self._unreadable(key, error) from None

    def _unreadable(self, key: str, error: OSError) -> SealrunError:
        if error.errno in _ABSENT:
            return MissingKeyError(f"The store at {self.location} has no {key}.")
        if error.errno in _EXHAUSTED:
            return unavailable(self.location, error)
        return EvidenceError(f"Cannot read {key} in the store at {self.location}: {error.strerror}.")

    def keys(self, prefix: str) -> list[str]:
        return sorted(self._keys(checked_prefix(prefix)))

    def children(self, prefix: str) -> list[str]:
        prefix = checked_prefix(prefix)
        files, folders = self._list(prefix)
        # An interrupted write can leave a folder with no key in it, which a bucket would not show.
        return sorted(files + [name for name in folders if any(self._keys(f"{prefix}{name}/"))])

    def _keys(self, prefix: str) -> Iterator[str]:
        pending = [prefix]
        while pending:
            prefix = pending.pop()
            files, folders = self._list(prefix)
            yield from (prefix + name for name in files)
            pending += [f"{prefix}{name}/" for name in folders]

    def _list(self, prefix: str) -> tuple[list[str], list[str]]:
        try:
            with os.scandir(f"{self.location}/{prefix}") as listing:
                items = [item for item in listing if is_key(item.name)]
            return (
                [item.name for item in items if item.is_file(follow_symlinks=False)],
                [item.name for item in items if item.is_dir(follow_symlinks=False)],
            )
        except OSError as error:
            if error.errno in _ABSENT:
                return [], []
            raise unavailable(self.location, error) from None
