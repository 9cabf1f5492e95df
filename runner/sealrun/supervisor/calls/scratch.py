"""Working folders for open runs. No name in them reveals an arm, since actors can read mount tables."""

import fcntl
import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from sealrun.base.records import Digest, digest_of, hex_of
from sealrun.errors import HeldError, NotReadyError
from sealrun.runtime.paths import CallPaths
from sealrun.store.snapshots.checkout import remove_folder

# What this machine knows of a freeze: that its user allows it, or that its canary passed here.
Fact = Literal["trusted", "canary"]


class Scratch:
    """This machine's scratch folder: the working folders of runs, and which freezes its user trusts."""

    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.runs = self.root / "runs"
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            # Capture folders are writable by all, so that the init can use them. This keeps other users out.
            self.runs.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise NotReadyError(
                f"Cannot use {root} as the scratch folder ({error.strerror}). Set SEALRUN_SCRATCH to another."
            ) from None

    @property
    def host(self) -> str:
        """A random name, not the hostname: it says whose scratch folder holds a call, and nothing else."""
        link = self.root / "host"
        with suppress(FileExistsError):
            link.symlink_to(secrets.token_hex(8))
        return os.readlink(link)

    def remember(self, fact: Fact, freeze: Digest) -> None:
        (self.root / fact / hex_of(freeze)).mkdir(parents=True, exist_ok=True)

    def knows(self, fact: Fact, freeze: Digest) -> bool:
        return (self.root / fact / hex_of(freeze)).exists()

    def trust(self, freeze: Digest) -> None:
        self.remember("trusted", freeze)

    def trusts(self, freeze: Digest) -> bool:
        return self.knows("trusted", freeze)


def check_job(call: str, check: str) -> str:
    """The name from which a check's container and folder are named, as a call's are from its id."""
    return f"{call} check {check}"


def service_job(job: str, service: str) -> str:
    """The same, for what a service does during a call or a check."""
    return f"{job} service {service}"


class RunFolder:
    """One run's working folder, with the names and labels of its containers."""

    def __init__(self, scratch: Scratch, run: str, record: Digest) -> None:
        self.run = run
        self._record = record
        # By the record's digest, because two stores can each have a run with the same id.
        self.key = hex_of(record)[:16]
        self.root = scratch.runs / self.key
        self.gateway_log = self.root / "gateway.log"
        self.labels = {"sealrun.run": run, "sealrun.record": self.key, "sealrun.host": scratch.host}

    def chain(self, chain: str) -> Path:
        return self.root / self._opaque(chain)

    def paths(self, chain: str, job: str) -> CallPaths:
        return CallPaths(self.chain(chain) / self._opaque(job))

    def container(self, job: str) -> str:
        return f"sealrun-{self.key}-{self._opaque(job)}"

    @contextmanager
    def held(self, part: str | None = None) -> Iterator[None]:
        """Lock the whole run, or one part of it. Raises HeldError if another process has the lock.

        The kernel frees a dead holder's lock, so none is ever stale.
        """
        self.root.mkdir(exist_ok=True)
        with ExitStack() as stack:
            wanted = [(self.root, os.O_RDONLY, fcntl.LOCK_SH if part else fcntl.LOCK_EX)]
            wanted += [(self.root / f"{self._opaque(part)}.lock", os.O_CREAT, fcntl.LOCK_EX)] if part else []
            for path, flags, kind in wanted:
                descriptor = os.open(path, flags, 0o600)
                stack.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise HeldError(
                        f"Another supervisor is working on run {self.run}. See `sealrun show {self.run}`."
                    ) from None
            yield

    def remove(self) -> None:
        remove_folder(self.root)

    def _opaque(self, name: str) -> str:
        return hashlib.sha256(f"{self._record} {name}".encode()).hexdigest()[:16]


def replay_folder(scratch: Scratch, run: str, record: Digest) -> RunFolder:
    """A replay's working folder. It is neither the run's own nor that of another machine's replay."""
    return RunFolder(scratch, run, digest_of(f"replay {record} {scratch.host}".encode()))
