"""What a place must offer to hold a store: keys that are created once, and read in ranges."""

import fcntl
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol, Self

from sealrun.base.system import sync_descriptor
from sealrun.errors import EvidenceError, InputError, NotReadyError

# No part starts with a dot, which rules out ".." and keeps such names free for unfinished writes.
_PART = r"[^./\\\x00-\x1f\ud800-\udfff][^/\\\x00-\x1f\ud800-\udfff]*"
_KEY = re.compile(rf"{_PART}(?:/{_PART})*")
_STAGED_NAME = re.compile("[0-9a-f]{32}")
_BUFFER = 1 << 20


class MissingKeyError(EvidenceError):
    """The store has nothing under a key."""


class StoreUnavailableError(NotReadyError):
    """The store is full, read-only or out of reach."""


def unavailable(location: str | Path, error: OSError) -> StoreUnavailableError:
    """The error that explains a failure of the disk under a store."""
    return StoreUnavailableError(
        f"Cannot use the store at {location}: {error.strerror}. "
        "Make room or correct its permissions, or choose another with --store."
    )


@contextmanager
def disk_errors(location: str | Path) -> Iterator[None]:
    """Raise an OSError of the block as the StoreUnavailableError of this place."""
    try:
        yield
    except OSError as error:
        raise unavailable(location, error) from None


def is_key(key: str) -> bool:
    """Whether a store can hold something under this name."""
    return _KEY.fullmatch(key) is not None


def checked_key(key: str) -> str:
    """The key itself. Raises InputError if no store can hold it."""
    if not is_key(key):
        raise InputError(
            f"{key!r} cannot name anything in a store. Its parts must not be empty, start with a dot, "
            "or hold a backslash or a control character."
        )
    return key


def checked_prefix(prefix: str) -> str:
    """A prefix as "a/b/", or "" for the whole store."""
    return checked_key(prefix.removesuffix("/")) + "/" if prefix else ""


def _create_locked(folder: Path) -> tuple[Path, int]:
    """The lock shows that the file's writer is alive."""
    while True:
        path = folder / secrets.token_hex(16)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o444)
        # Where there are no locks, `sweep_staged` cannot take one either, and leaves the file.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if os.fstat(descriptor).st_nlink:
            return path, descriptor
        # It was swept before it was locked.
        os.close(descriptor)


def sweep_staged(folder: Path, remove: bool) -> list[Path]:
    """The staged files in a folder whose writers have died."""
    if folder.is_symlink() or not folder.is_dir():
        return []
    files = (path for path in sorted(folder.iterdir()) if _STAGED_NAME.fullmatch(path.name))
    return [path for path in files if path.is_file() and _sweep(path, remove)]


def _sweep(path: Path, remove: bool) -> bool:
    with ExitStack() as stack:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return False
        if remove:
            path.unlink(missing_ok=True)
        return True


class StagedFile:
    """A local file in which a value is put together before it gets a key. Closing removes it."""

    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._buffer = bytearray()
        with disk_errors(folder):
            self.path, self._descriptor = _create_locked(folder)

    def append(self, data: bytes) -> None:
        self._buffer += data
        self.size += len(data)
        if len(self._buffer) >= _BUFFER:
            self.flush()

    def flush(self, durably: bool = False) -> None:
        with disk_errors(self.path.parent):
            while self._buffer:
                del self._buffer[: os.pwrite(self._descriptor, self._buffer, self.size - len(self._buffer))]
            if durably:
                sync_descriptor(self._descriptor)

    def read(self, start: int, length: int) -> bytes:
        self.flush()
        with disk_errors(self.path.parent):
            return os.pread(self._descriptor, length, start)

    def truncate(self, size: int) -> None:
        written = self.size - len(self._buffer)
        del self._buffer[max(0, size - written) :]
        self.size = size
        with disk_errors(self.path.parent):
            os.ftruncate(self._descriptor, min(size, written))

    def close(self) -> None:
        # A file that cannot be removed is only clutter, and must not hide the error that led here.
        with suppress(OSError):
            os.close(self._descriptor)
        with suppress(OSError):
            self.path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Backend(Protocol):
    """A place that holds a store's keys. Safe for many threads and processes. Reading creates nothing."""

    location: str
    # Whether a forked process may go on reading from it. Two processes cannot share a connection.
    survives_fork: bool = False

    def create(self, key: str, data: bytes) -> bool:
        """Write atomically and durably. False, and no change, if the key exists."""

    def stage(self) -> StagedFile:
        """A place to put together a value too large for memory."""

    def sweep(self, remove: bool) -> list[Path]:
        """The staged files that dead writers left. Removing one changes no key."""

    def create_from(self, key: str, staged: StagedFile) -> bool:
        """As `create`, with the contents of a staged file, which must not be changed afterwards."""

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        """A range of a value, cut short at its end. MissingKeyError if there is none."""

    def read_tail(self, key: str, length: int) -> tuple[bytes, int]:
        """The last bytes of a value and its whole size, in one request."""

    def size(self, key: str) -> int: ...

    def keys(self, prefix: str) -> list[str]:
        """Every key under "a/b/", sorted."""

    def children(self, prefix: str) -> list[str]:
        """The names directly under "a/b/" that are keys or lead to one, sorted."""
