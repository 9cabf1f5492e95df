"""Keeps a full disk from passing for an actor's failure."""

import shutil
from contextlib import suppress
from pathlib import Path

from sealrun.errors import NotReadyError
from sealrun.runtime.paths import CallPaths

ROOM_TO_START = 32 << 20
# Kept free for the calls that are running, when a later one could be prepared in advance.
ROOM_TO_GROW = 1 << 30
ROOM_WHEN_FULL = 1 << 20


def require_room(folder: Path) -> None:
    """Raise NotReadyError if the folder's disk is too full to start a container."""
    if not has_room_to_spare(folder, 0):
        raise NotReadyError(
            f"the disk of the scratch folder has less than {ROOM_TO_START >> 20} MiB free. Free some space."
        )


def has_room_to_spare(folder: Path, needed: int) -> bool:
    """Whether the folder's disk could still start a container after this many more bytes."""
    return shutil.disk_usage(folder).free >= needed + ROOM_TO_START


def was_full(paths: CallPaths) -> bool:
    """Whether the disk was full when this job ended.

    That is remembered in an empty file, since the receipt may have to wait until someone has freed space.
    """
    marker = paths.root / "disk-full"
    if shutil.disk_usage(paths.root).free >= ROOM_WHEN_FULL:
        return marker.exists()
    with suppress(OSError):
        marker.touch()
    return True
