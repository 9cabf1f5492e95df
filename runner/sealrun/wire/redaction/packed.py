"""Opens compressed files and archives in memory, within bounds."""

import bz2
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import zstandard

from sealrun.evidence.publication import Obstacle

# For one file, with all that is nested in it.
MAX_BYTES, MAX_MEMBERS, MAX_DEPTH = 64 << 20, 20_000, 4
# Input is fed to zstd in steps so small that the output of one stays within tens of megabytes.
_STEP = 1024
_STREAMS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b\x08": lambda: zlib.decompressobj(16 + zlib.MAX_WBITS),
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.BZ2Decompressor,
    rb"\xfd7zXZ\x00|\x5d\x00\x00[\x00-\xff]{2}\xff{8}": lambda: lzma.LZMADecompressor(memlimit=1 << 28),
    rb"\x28\xb5\x2f\xfd": lambda: _Zstd(),
    rb"\x78[\x01\x5e\x9c\xda]": zlib.decompressobj,
}
_STREAM = re.compile(b"|".join(b"(%s)" % start for start in _STREAMS))
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_GIT_HEADER = re.compile(rb"blob \d+\x00")
# 7-Zip, RAR, LZ4, compress, lzip, Snappy, cab, deb, rpm, SquashFS, and git's packs and bundles.
_CLOSED = re.compile(
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x04\x22\x4d\x18|\x1f\x9d|LZIP\x01|\xff\x06\x00\x00sNaPpY|MSCF\x00"
    rb"|!<arch>\ndebian|\xed\xab\xee\xdb|hsqs.{24}\x04\x00|PACK\x00\x00\x00|# v[23] git bundle\n",
    re.DOTALL,
)
# Pictures, sound, film, PDF, web fonts and tables of columns.
_MEDIA = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....(?:WEBP|WAVE|AVI )|II\*\x00|MM\x00\*|\x00...ftyp|OggS\x00|fLaC"
    rb"|ID3[\x02-\x04]|\x1a\x45\xdf\xa3|%PDF-|wOF[F2]|PAR1\x15|ARROW1\x00|Obj\x01|\x89HDF",
    re.DOTALL,
)
_DAMAGE = (
    *(zlib.error, lzma.LZMAError, zstandard.ZstdError, zipfile.BadZipFile, tarfile.TarError),
    *(OSError, EOFError, ValueError, OverflowError, NotImplementedError),
)


class UnsearchableError(Exception):
    """What a file holds cannot be read."""

    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


def is_packed(data: bytes) -> bool:
    """Whether it is compressed or an archive, by its first bytes."""
    if data.startswith(b"x^") and _is_text(data):
        return False
    return bool(_STREAM.match(data) or _CLOSED.match(data)) or _is_zip(data) or _is_tar(data)


def is_media(data: bytes) -> bool:
    """Whether it is a picture, or another format whose content no search of its bytes can read."""
    return _MEDIA.match(data) is not None


def _is_text(data: bytes) -> bool:
    # A formula may start as zlib does at levels 2 to 5.
    return b"\0" not in data and "\ufffd" not in data.decode(errors="replace")


def _is_zip(data: bytes) -> bool:
    # A program may stand before it, as in a zipapp. Its last record is 22 bytes long.
    return data.startswith(b"PK\x03\x04") or (data[-22:-18] == b"PK\x05\x06" and b"PK\x03\x04" in data)


def _is_tar(data: bytes) -> bool:
    return data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:257]


class Unpacker:
    """Unpacks one file. Raises UnsearchableError for what it cannot."""

    def __init__(self) -> None:
        self._bytes, self._members = MAX_BYTES, MAX_MEMBERS

    def contents(self, data: bytes, depth: int = 0) -> Iterator[bytes]:
        """The data itself, which has names and comments, and then all that it holds at any depth."""
        yield data
        if not is_packed(data):
            return
        if _CLOSED.match(data):
            raise UnsearchableError("format")
        if depth == MAX_DEPTH:
            raise UnsearchableError("size")
        opened = self._stream if _STREAM.match(data) else self._tar if _is_tar(data) else self._zip
        try:
            for member in opened(data):
                yield from self.contents(member, depth + 1)
        except _DAMAGE:
            raise UnsearchableError("damaged") from None

    def _spend(self, size: int, members: int = 0) -> None:
        self._bytes, self._members = self._bytes - size, self._members - members
        if self._bytes < 0 or self._members < 0:
            raise UnsearchableError("size")

    def _stream(self, data: bytes) -> Iterator[bytes]:
        """Several streams may follow one another, and a line may run on from one to the next."""
        parts = []
        while data:
            if not (start := _STREAM.match(data)) or not start.lastindex:
                raise UnsearchableError("damaged")
            state = list(_STREAMS.values())[start.lastindex - 1]()
            parts.append(state.decompress(data, self._bytes + 1))
            self._spend(len(parts[-1]), 1)
            if not state.eof:
                raise UnsearchableError("damaged")
            data = state.unused_data.lstrip(b"\0")
        whole = b"".join(parts)
        yield whole[header.end() :] if (header := _GIT_HEADER.match(whole)) else whole

    def _zip(self, data: bytes) -> Iterator[bytes]:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.infolist():
                if member.flag_bits & 1:
                    raise UnsearchableError("encrypted")
                if member.compress_type not in _ZIP_METHODS:
                    raise UnsearchableError("format")
                self._spend(member.file_size, 1)
                yield member.orig_filename.encode()
                with archive.open(member) as file:
                    yield file.read(member.file_size)

    def _tar(self, data: bytes) -> Iterator[bytes]:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
            for member in archive:
                # Its bytes were counted with the archive's, but for the holes of a sparse file.
                self._spend(member.size if member.issparse() else 0, 1)
                yield f"{member.name}\n{member.linkname}".encode(errors="surrogateescape")
                if member.isfile() and (file := archive.extractfile(member)):
                    yield file.read()


class _Zstd:
    """As the standard library's decompressors, which stop at a length."""

    eof, unused_data = False, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        state, plain = zstandard.ZstdDecompressor().decompressobj(), bytearray()
        for start in range(0, len(data), _STEP):
            plain += state.decompress(data[start : start + _STEP])
            if state.eof:
                self.eof, self.unused_data = True, state.unused_data + data[start + _STEP :]
            if state.eof or len(plain) >= max_length:
                break
        return bytes(plain)
