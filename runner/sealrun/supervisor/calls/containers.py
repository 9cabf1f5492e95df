"""The containers of one chain's calls and checks, from their start to their removal."""

from contextlib import suppress

from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Process
from sealrun.runtime.job import Job
from sealrun.runtime.paths import CallPaths
from sealrun.runtime.sandbox import GRACE_SECONDS, Sandbox
from sealrun.runtime.standby import Standby
from sealrun.store.snapshots.checkout import remove_folder


class Containers:
    """Starts each job in its standby if it has one, and otherwise in a new container.

    Whoever calls `stand_by` must call `finish`.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        # By the name of their job.
        self._waiting: dict[str, Standby] = {}
        self._released: dict[str, Standby] = {}
        self._spent: list[str] = []

    @property
    def can_stand_by(self) -> bool:
        """A standby is released through a socket, which an engine in a virtual machine does not pass on."""
        return self._sandbox.require_ready().transport == "socket"

    def stand_by(self, job: Job, paths: CallPaths) -> None:
        """Start the job's container in advance. Its folders must stay, though their contents may change."""
        self._waiting[job.name] = Standby(self._sandbox, job, paths)

    def has_standby(self, name: str) -> bool:
        return name in self._waiting

    def start(self, job: Job, paths: CallPaths) -> str | None:
        """As `Sandbox.start`."""
        if standby := self._waiting.get(job.name):
            is_released = standby.release(job)
            del self._waiting[job.name]
            if is_released:
                self._released[job.name] = standby
                return None
        return self._sandbox.start(job, paths)

    def wait(self, name: str, paths: CallPaths, seconds: float) -> Process:
        """As `Sandbox.wait`."""
        standby = self._released.get(name)
        return standby.wait(seconds) if standby else self._sandbox.wait(name, paths, seconds)

    def remove(self, name: str, paths: CallPaths) -> None:
        """Remove a job's container and folder, once its receipt is stored.

        A container that was released may still be stopping, and is left to `tidy`.
        """
        if standby := self._released.pop(name, None):
            standby.close()
            self._spent.append(name)
        else:
            self._sandbox.remove(name)
        remove_folder(paths.root)

    def discard_standbys(self) -> None:
        while self._waiting:
            self._waiting.popitem()[1].discard()

    def tidy(self) -> None:
        """Remove the containers that have done their job."""
        while self._spent:
            self._sandbox.engine.wait(self._spent[-1], GRACE_SECONDS)
            self._sandbox.remove(self._spent.pop())

    def finish(self) -> None:
        """Leave nothing but the container of a job that has no receipt. The seal removes what this cannot."""
        for standby in (*self._waiting.values(), *self._released.values()):
            standby.close()
        with suppress(NotReadyError):
            self.discard_standbys()
            self.tidy()
