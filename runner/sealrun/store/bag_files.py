"""The files of a stranger's folder or archive, within limits. No name in an archive is used as a path."""

import gzip
import io
import os
import stat
import struct
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sealrun.errors import EvidenceError
from sealrun.store.objects.interface import CHUNK, MIB

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
MAX_FILES = 500_000
_MAX_NAME = 400
_MAX_TAR_HEADER = 16 << 10
_MAX_ZIP_INDEX = 96 * MIB
# What the standard library raises on a malformed archive. RuntimeError is for encryption and new versions.
_MALFORMED = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, struct.error, OSError, EOFError),
    *(ValueError, OverflowError, IndexError, RuntimeError),
)
_UNPACK_IT = "If you trust it, unpack it yourself and name the folder."


def archive_suffix(path: Path) -> str | None:
    """The ending that makes this path an archive which sealrun reads, or None."""
    return next((suffix for suffix in ARCHIVES if path.name.lower().endswith(suffix)), None)


def unpacked_limit(archive_size: int) -> int:
    """The most bytes that an archive of this size may unpack to."""
    return 64 * MIB + 100 * archive_size


class BagFiles:
    """The files of an export, by their paths inside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sizes: dict[str, int] = {}
        self._seen = 0

    def chunks(self, name: str, start: int = 0) -> Iterator[bytes]:
        raise NotImplementedError

    def refusal(self, reason: str) -> EvidenceError:
        return EvidenceError(f"The export {self.path} is refused: {reason}")

    def _admit(self, name: str, is_plain: bool) -> None:
        self._seen += 1
        if self._seen > MAX_FILES:
            raise self._too_many()
        if len(name) > _MAX_NAME:
            raise self.refusal(f"a path in it is over {_MAX_NAME} characters long.")
        if "\\" in name or {"", ".."} & set(name.split("/")):
            raise self.refusal(f"the path {name!r} leads out of it.")
        if not is_plain:
            raise self.refusal(f"{name!r} is a link or a special file, and an export holds plain files only.")

    def _too_many(self) -> EvidenceError:
        return self.refusal(f"it has more than {MAX_FILES:,} files.")


def open_files(path: Path) -> BagFiles:
    """List an export's files. Raises EvidenceError if it is malformed or past a limit."""
    return _Folder(path) if path.is_dir() else _Archive(path)


def _range(descriptor: int, start: int, end: int) -> Iterator[bytes]:
    while start < end and (chunk := os.pread(descriptor, min(CHUNK, end - start), start)):
        start += len(chunk)
        yield chunk


class _Folder(BagFiles):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        pending = [""]
        while pending:
            prefix = pending.pop()
            with os.scandir(path / prefix) as listing:
                for item in listing:
                    name, status = prefix + item.name, item.stat(follow_symlinks=False)
                    self._admit(name, stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode))
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(name + "/")
                    else:
                        self.sizes[name] = status.st_size

    def chunks(self, name: str, start: int = 0) -> Iterator[bytes]:
        descriptor = os.open(f"{self.path}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            yield from _range(descriptor, start, self.sizes[name])
        finally:
            os.close(descriptor)


class _Metered(io.RawIOBase):
    """Limits how much of an archive can be read.

    The standard library reads headers whole, however large they claim to be.
    """

    def __init__(self, file: io.BufferedIOBase, files: BagFiles) -> None:
        self._file, self._files = file, files
        self.allowed = 0

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self.allowed + 1 if size < 0 else min(size, self.allowed + 1))
        self.allowed -= len(data)
        if self.allowed < 0:
            raise self._files.refusal(f"its headers are too large. {_UNPACK_IT}")
        # Each entry of a zip's index starts so, and costs ten times its size once it is parsed.
        if len(data) > CHUNK and data.count(b"PK\x01\x02") > MAX_FILES:
            raise self._files._too_many()
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True


class _Archive(BagFiles):
    """Unpacked once, end to end, into one temporary file that has no name."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._starts: dict[str, int] = {}
        self._top: str | None = None
        self._room = unpacked_limit(path.stat().st_size)
        with path.open("rb") as file:
            # Apart from the reading, so that a full disk is not taken for a malformed archive.
            for chunk in self._unpack(file):
                self._spool.write(chunk)
        self._spool.flush()

    def chunks(self, name: str, start: int = 0) -> Iterator[bytes]:
        first = self._starts[name]
        yield from _range(self._spool.fileno(), first + start, first + self.sizes[name])

    def _unpack(self, file: io.BufferedIOBase) -> Iterator[bytes]:
        suffix = archive_suffix(self.path)
        try:
            if suffix == ".zip":
                yield from self._zip(_Metered(file, self))
            else:
                plain = file if suffix == ".tar" else gzip.GzipFile(fileobj=file)
                yield from self._tar(_Metered(plain, self))
        except _MALFORMED as error:
            raise self.refusal(f"it is not a whole {suffix} archive ({error}). Get another copy.") from None

    def _zip(self, file: _Metered) -> Iterator[bytes]:
        file.allowed = _MAX_ZIP_INDEX
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                kind = stat.S_IFMT(member.external_attr >> 16)
                self._admit(member.filename.removesuffix("/"), kind in (0, stat.S_IFREG, stat.S_IFDIR))
                # The other methods cannot be unpacked a piece at a time.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise self.refusal(f"it is compressed by a method other than deflate. {_UNPACK_IT}")
                if not member.is_dir():
                    file.allowed = 2 * member.file_size + MIB
                    with archive.open(member) as content:
                        yield from self._member(member.filename, member.file_size, content)

    def _tar(self, file: _Metered) -> Iterator[bytes]:
        file.allowed = _MAX_TAR_HEADER
        with tarfile.TarFile(fileobj=file) as archive:
            while member := archive.next():
                # It would keep every header.
                archive.members.clear()  # type: ignore[attr-defined]
                self._admit(member.name, (member.isdir() or member.isreg()) and not member.issparse())
                if len(archive.pax_headers) > 100 or member.size < 0:
                    raise self.refusal("its headers are malformed. Get another copy.")
                self._spend(_MAX_TAR_HEADER - file.allowed)
                file.allowed = member.size
                if content := archive.extractfile(member):
                    yield from self._member(member.name, member.size, content)
                file.allowed = _MAX_TAR_HEADER
        # Reading to the end checks gzip's own checksum, and that no second archive hides behind the first.
        file.allowed = MIB
        if file.read().strip(b"\0"):
            raise self.refusal("it has data after its last file. Get another copy.")

    def _member(self, path: str, size: int, content: IO[bytes]) -> Iterator[bytes]:
        top, _, name = path.removeprefix("./").partition("/")
        self._top = self._top or top
        if top != self._top or not name:
            raise self.refusal(f"{path!r} is outside the one folder that an export's archive holds.")
        if name in self.sizes:
            raise self.refusal(f"it holds {name!r} twice.")
        self._spend(size)
        self._starts[name] = self._spool.tell()
        while chunk := content.read(CHUNK):
            yield chunk
        self.sizes[name] = self._spool.tell() - self._starts[name]

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise self.refusal(f"it unpacks to over 100 times its size. {_UNPACK_IT}")
