"""Keeps a full disk from passing for an actor's failure."""

import shutil
from contextlib import suppress
from pathlib import Path

from sealrun.errors import NotReadyError
from sealrun.runtime.paths import CallPaths

ROOM_TO_START = 32 << 20
ROOM_WHEN_FULL = 1 << 20


def require_room(folder: Path) -> None:
    """Raise NotReadyError if the folder's disk is too full to start a container."""
    if shutil.disk_usage(folder).free < ROOM_TO_START:
        raise NotReadyError(
            f"the disk of the scratch folder has less than {ROOM_TO_START >> 20} MiB free. Free some space."
        )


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
