"""Notices, while a call runs, that its workspace or HOME has grown past the limits.

It asks the file system twice a second how much was written. Only after a quarter of a limit does it add up
the folders, a little at a time, so that the init goes on serving the actor.
"""

import os
import time

POLL_SECONDS = 0.5
ENTRIES_AT_ONCE = 500


class SizeWatch:
    """Call `is_over` whenever the monotonic clock has reached `due`."""

    def __init__(
        self, folders: list[bytes], skipped: list[bytes], most_bytes: int, most_files: int, uid: int
    ) -> None:
        self.due = time.monotonic() + POLL_SECONDS if folders else float("inf")
        self._folders, self._skipped, self._most, self._uid = folders, skipped, (most_bytes, most_files), uid
        self._free = self._room() if folders else (0, 0)
        self._written = [0, 0]
        # Of a count in progress: the paths still to look at, each with the totals of its folder.
        self._pending: list[tuple[bytes, list[int]]] = []

    def is_over(self) -> bool:
        if not self._pending and self._has_grown():
            self._pending = [(folder, [0, 0]) for folder in self._folders]
        over = bool(self._pending) and self._count_some()
        self.due = time.monotonic() + (0 if self._pending else POLL_SECONDS)
        return over

    def _room(self) -> tuple[int, int]:
        found = os.statvfs(self._folders[0])
        return found.f_bfree * found.f_frsize, found.f_ffree

    def _has_grown(self) -> bool:
        """Space that others free does not cancel what was written in an earlier half second."""
        before, self._free = self._free, self._room()
        self._written = [
            sum_ + max(0, old - new) for sum_, old, new in zip(self._written, before, self._free, strict=True)
        ]
        if all(4 * written <= most for written, most in zip(self._written, self._most, strict=True)):
            return False
        self._written = [0, 0]
        return True

    def _count_some(self) -> bool:
        # As the actor, since the init may not read what only the actor can.
        os.seteuid(self._uid)
        try:
            return any(self._pending and self._count(*self._pending.pop()) for _ in range(ENTRIES_AT_ONCE))
        finally:
            os.seteuid(0)

    def _count(self, path: bytes, totals: list[int]) -> bool:
        try:
            if os.path.isdir(path) and not os.path.islink(path):
                names = [] if path in self._skipped else os.listdir(path)
                self._pending += [(path + b"/" + name, totals) for name in names]
                totals[1] += len(names)
            elif not os.path.islink(path):
                totals[0] += os.lstat(path).st_size
        except OSError:
            # It has just been removed, or the actor has locked itself out. The snapshot will count it.
            return False
        return totals[0] > self._most[0] or totals[1] > self._most[1]
