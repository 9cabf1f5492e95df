"""A folder that containers mount, and the snapshot that it is known to hold."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sealrun.base.records import Digest
from sealrun.store.objects.interface import ObjectReader, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import Times, checkout, remove_folder, update
from sealrun.store.snapshots.from_folder import SnapshotLimits, StatCache, take_snapshot
from sealrun.study.manifest.limits import Limits


def snapshot_limits(limits: Limits) -> SnapshotLimits:
    return SnapshotLimits(bytes=limits.workspace_mb << 20, files=limits.workspace_files)


class Folder:
    """A workspace or HOME on disk. It knows which snapshot it holds, so only changes are written."""

    def __init__(self, path: Path, owner: tuple[int, int] | None) -> None:
        self.path = path
        self._owner = owner
        self.holds: Digest | None = None
        self._cache = StatCache()

    def lay(
        self, objects: ObjectReader, snapshot: Digest, afresh: bool = False, times: Times | None = None
    ) -> None:
        """Make the folder hold `snapshot`, for a container that is about to change it."""
        known, self.holds = self.holds, None
        if known is None or afresh:
            remove_folder(self.path)
            self._cache = StatCache()
            checkout(objects, snapshot, self.path, self._owner, self._cache, shared=False, times=times)
        else:
            # Snapshots do not hold the root's own mode, which the last actor may have changed.
            self.path.chmod(0o755)
            update(objects, known, snapshot, self.path, self._owner, self._cache, times)

    def make_folder(self, name: str) -> None:
        """Add an empty folder, unless something has that name."""
        with suppress(FileExistsError):
            (self.path / name).mkdir()
            if self._owner:
                os.chown(self.path / name, *self._owner)

    def make_link(self, name: str, target: str) -> None:
        """Add a link, unless something has that name. Nothing is added behind a link that an actor left."""
        path = self.path / name
        with suppress(FileExistsError, NotADirectoryError):
            if not path.parent.is_symlink():
                path.symlink_to(target)

    def take(
        self, writer: ObjectWriter, limits: Limits, shared: Mapping[str, trees.Entry] | None = None
    ) -> Digest:
        """Store the folder as a snapshot. Raises TooLargeError past the limits.

        `shared` was mounted in the folder, so on the host each of them is an empty folder.
        """
        taken = take_snapshot(writer, self.path, snapshot_limits(limits), self._cache)
        # The actor cannot change a mount, but it can move the folder above one.
        kept = {
            path: entry
            for path, entry in (shared or {}).items()
            if (found := trees.find(writer, taken, path))
            and found.kind == "folder"
            and found.digest == trees.EMPTY
        }
        self.holds = trees.with_entries(writer, taken, kept) if kept else taken
        return self.holds
