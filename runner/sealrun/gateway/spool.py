"""The folder in which one call's exchanges are written as they happen."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from sealrun.base.records import encode
from sealrun.base.system import sync
from sealrun.evidence.capture import ExchangeHead

_LOCK, _CLOSED, _STOP, _STALLS = "lock", "closed", "stop", "stalls.txt"


class Spooled(NamedTuple):
    """One exchange whose request and response bodies are files."""

    head: ExchangeHead
    request: Path
    response: Path


class Spool(NamedTuple):
    """What the gateway recorded of one call."""

    exchanges: list[Spooled]
    # False if a gateway took the call and did not record it to the end.
    closed: bool
    # How long the gateway's process stood still.
    stall_seconds: float = 0


def read_spool(spool: Path) -> Spool:
    """The exchanges in the order of their requests. Tolerates a torn last write and an absent folder."""
    # Read first: the marker vouches only for what was written before it.
    closed = (spool / _CLOSED).exists()
    heads = sorted(spool.glob("*.head"))
    exchanges = []
    for path in heads:
        request, response = path.with_suffix(".request"), path.with_suffix(".response")
        if (head := _latest_head(path)) and request.exists() and response.exists():
            exchanges.append(Spooled(head, request, response))
    never_held = not heads and not (spool / _LOCK).exists()
    stalls = (spool / _STALLS).read_text().split() if closed and (spool / _STALLS).exists() else []
    is_whole = never_held or (closed and len(exchanges) == len(heads))
    return Spool(exchanges, is_whole, round(sum(map(float, stalls)), 3))


def was_closed(spool: Path) -> bool:
    """False if a gateway took this spool, and did not record it to the end."""
    return (spool / _CLOSED).exists() or not (spool / _LOCK).exists()


def _latest_head(path: Path) -> ExchangeHead | None:
    for line in reversed(path.read_bytes().splitlines()):
        with suppress(ValidationError):
            return ExchangeHead.model_validate_json(line)
    return None


def is_held(spool: Path) -> bool:
    """Whether a living gateway has this spool open."""
    try:
        with (spool / _LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def ask_to_close(spool: Path) -> None:
    """Ask whichever gateway holds this spool to close it."""
    (spool / _STOP).touch()


class SpoolWriteError(Exception):
    """The spool cannot be written, so nothing more may pass."""


class SpoolWriter:
    """Writes one call's spool, and holds its lock until `close`. Opening and closing wait for the disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failure: str | None = None
        self._count = 0
        self._latest: tuple[str, int] | None = None
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.glob("*.head")):
            raise FileExistsError(f"{folder} already holds the exchanges of a call")
        self._lock = (folder / _LOCK).open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            (folder / _CLOSED).unlink(missing_ok=True)
            (folder / _STOP).unlink(missing_ok=True)
            # Without its lock file, a spool would read after a power cut as one that was never used.
            sync(folder)
        except OSError:
            self._lock.close()
            raise

    def is_unwanted(self) -> bool:
        return os.path.exists(f"{self.folder}/{_STOP}") or not os.path.exists(f"{self.folder}/{_LOCK}")

    def begin(self, head: ExchangeHead, request: bytes) -> "Entry":
        self._count += 1
        return Entry(self, f"{self.folder}/{self._count:08d}", head, request)

    def note_stall(self, seconds: float) -> None:
        with suppress(SpoolWriteError):
            self.append(f"{self.folder}/{_STALLS}", f"{seconds:.3f}\n".encode())

    def append(self, path: str, data: bytes) -> None:
        """After one failure every write fails, so that no file has a gap in it."""
        if self.failure is None:
            try:
                descriptor = self._opened(path)
                while data:
                    data = data[os.write(descriptor, data) :]
                return
            except OSError as error:
                self.failure = error.strerror or str(error)
        raise SpoolWriteError(self.failure)

    def _opened(self, path: str) -> int:
        """The latest file stays open, since a stream adds to it for each event."""
        if self._latest is None or self._latest[0] != path:
            self._close_latest()
            self._latest = path, os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        return self._latest[1]

    def _close_latest(self) -> None:
        latest, self._latest = self._latest, None
        if latest:
            os.close(latest[1])

    def close(self) -> None:
        with self._lock:
            self._close_latest()
            sync(*self.folder.glob("*.*"))
            if self.failure is None:
                (self.folder / _CLOSED).touch()
            sync(self.folder)


class Entry:
    """One exchange in a spool. Each change adds a whole head as a line, and the last whole line counts."""

    def __init__(self, writer: SpoolWriter, stem: str, head: ExchangeHead, request: bytes) -> None:
        self._writer, self._stem, self.head = writer, stem, head
        self.response = bytearray()
        writer.append(f"{stem}.request", request)
        self.add(b"")
        self.update()

    def add(self, data: bytes) -> None:
        self._writer.append(f"{self._stem}.response", data)
        self.response += data

    def update(self, **fields: object) -> None:
        self.head = self.head.model_copy(update=fields)
        self._writer.append(f"{self._stem}.head", encode(self.head) + b"\n")
