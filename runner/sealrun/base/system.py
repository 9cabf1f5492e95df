"""What differs between Linux and macOS."""

import fcntl
import os
import resource
from contextlib import suppress
from pathlib import Path

_MOST_FILES = (65536, 10240)


def sync(*paths: Path) -> None:
    """Returns when these files and folders would survive a power cut."""
    for number, path in enumerate(paths, 1):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            # Emptying the drive's cache once, at the end, serves for all.
            (sync_descriptor if number == len(paths) else os.fsync)(descriptor)
        finally:
            os.close(descriptor)


def sync_descriptor(descriptor: int) -> None:
    """Return when an open file's bytes would survive a power cut."""
    os.fsync(descriptor)
    # On macOS, fsync leaves the bytes in the drive's cache. Not every file system there can do better.
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full)


def allow_many_files() -> None:
    """Raise this process's limit on open files, as far as the system allows.

    Each call needs several descriptors. macOS allows 256 at first, and may refuse its own hard limit.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for most in _MOST_FILES:
        wanted = most if hard == resource.RLIM_INFINITY else min(hard, most)
        with suppress(ValueError, OSError):
            if soft != resource.RLIM_INFINITY and soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return
