"""A container that is started before its job is due. Its init runs nothing until it is released."""

import os
import secrets
import socket
from collections.abc import Mapping
from contextlib import suppress

from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Process
from sealrun.runtime.capture import read_process
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.job import Job
from sealrun.runtime.paths import CallPaths
from sealrun.runtime.sandbox import Sandbox

_PREFIX = "sealrun-standby-"
_SECONDS_TO_CONNECT = 10


class Standby:
    """One container on standby, for one job. It takes the job's name only when it is released.

    The init waits on a connection to this process, and leaves if that closes. So a supervisor that dies
    leaves no standby running, and none can run its job before the intent is stored.
    """

    def __init__(self, sandbox: Sandbox, job: Job, paths: CallPaths) -> None:
        """Start the container, on folders that exist. If that fails, `release` says so."""
        self._sandbox, self._paths = sandbox, paths
        self._name = _PREFIX + secrets.token_hex(8)
        self._container = sandbox.container(job, paths.io)
        self._init: socket.socket | None = None
        # Whatever is wrong, the usual start meets it again, and reports it.
        with suppress(OSError, NotReadyError):
            self._init = self._connect()

    def _connect(self) -> socket.socket | None:
        address, folder = self._paths.standby, os.open(self._paths.io, os.O_RDONLY)
        try:
            with socket.socket(socket.AF_UNIX) as listener:
                # Through the folder's descriptor, since a socket's address holds only about 100 bytes.
                listener.bind(f"/proc/self/fd/{folder}/{address.name}")
                address.chmod(0o666)
                listener.listen()
                listener.settimeout(_SECONDS_TO_CONNECT)
                waiting = self._container._replace(argv=(*self._container.argv, "standby"))
                return None if self._sandbox.engine.start(self._name, waiting) else listener.accept()[0]
        finally:
            os.close(folder)
            address.unlink(missing_ok=True)

    def release(self, job: Job) -> bool:
        """Run the job. False if it certainly has not started: the container is then gone."""
        if self._init and self._sandbox.container(job, self._paths.io) == self._container:
            self._sandbox.write_job(job, self._paths)
            if self._sandbox.engine.rename(self._name, job.name):
                self._name = job.name
                with suppress(OSError):
                    self._init.send(b"!")
                    return True
        self.discard()
        return False

    def wait(self, seconds: float) -> Process:
        """As `Sandbox.wait`, but the container may still be stopping. No process of the job is left in it."""
        # Root can reach the init's files, so its job is timed and judged from outside.
        if not self._paths.as_root.exists() and self._says_done(seconds):
            return read_process(self._paths, None)
        return self._sandbox.wait(self._name, self._paths, seconds)

    def _says_done(self, seconds: float) -> bool:
        assert self._init is not None
        with suppress(OSError, OverflowError):
            self._init.settimeout(seconds)
            return bool(self._init.recv(1))
        return False

    def close(self) -> None:
        """Let go of the init. One that was not released then leaves, and one that was goes on."""
        if self._init:
            self._init.close()

    def discard(self) -> None:
        self.close()
        self._sandbox.engine.remove(self._name)


def is_standby(container: str) -> bool:
    """Whether the container with this name was never released, and so has run nothing."""
    return container.startswith(_PREFIX)


def remove_abandoned(engine: Engine, labels: Mapping[str, str]) -> None:
    """Remove the standbys with these labels whose supervisor has died."""
    for name in filter(is_standby, engine.containers(labels)):
        # One with no exit code may be that of a supervisor which is about to start it.
        if (state := engine.state(name)) and not state.running and state.exit_code:
            engine.remove(name)
