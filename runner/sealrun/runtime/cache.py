"""Entries of the cache: made by one process at a time, and seen whole or not at all."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sealrun.base.records import Digest
from sealrun.base.system import sync
from sealrun.errors import NotReadyError

Say = Callable[[str], None]


@contextmanager
def locked(entry: Path, say: Say | None = None) -> Iterator[None]:
    """Hold a cache entry against other threads and processes.

    The kernel frees the lock of a process that dies. A file system error is raised as NotReadyError.
    """
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with entry.with_name(entry.name + ".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if say:
                    say(f"Waiting for another sealrun, which is preparing {entry}")
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise NotReadyError(
            f"Cannot use the cache at {entry} ({error}). "
            "Free some space, or set SEALRUN_CACHE to a folder that you can write."
        ) from None


@contextmanager
def staging(entry: Path) -> Iterator[Path]:
    """An empty folder beside a locked entry. Its fixed name lets the next try clear up after a crash."""
    folder = entry.with_name(entry.name + ".new")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(staged: Path, entry: Path) -> None:
    """Give a finished file or folder its name, once a power cut can no longer empty it."""
    sync(*(path for path in (staged, *staged.rglob("*")) if not path.is_symlink()))
    if entry.is_dir():
        shutil.rmtree(entry)
    staged.replace(entry)


def publish_bytes(data: bytes, entry: Path) -> None:
    """Write a locked entry, so that a reader sees all of it or none."""
    with staging(entry) as folder:
        staged = folder / entry.name
        staged.write_bytes(data)
        staged.chmod(0o644)
        publish(staged, entry)


def file_digest(path: Path) -> Digest:
    """The SHA-256 of a file, which is never held in memory whole."""
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def key_of(*parts: bytes) -> str:
    """A short name for an entry that depends on all these parts."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]
