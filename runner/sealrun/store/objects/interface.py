"""What it means to read and write objects, and two holders of objects that need no store."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from sealrun.base.records import Digest, digest_and_size, digest_of
from sealrun.errors import EvidenceError, InputError

MIB = 1 << 20
READ_LIMIT = 256 * MIB
CHUNK = MIB // 4


class ObjectReader(Protocol):
    """Reads objects by digest, and checks their bytes against it."""

    def has(self, digest: Digest) -> bool: ...

    def size(self, digest: Digest) -> int: ...

    def read(self, digest: Digest, limit: int = READ_LIMIT) -> bytes:
        """The checked bytes, or EvidenceError if they are missing, damaged or over the limit."""
        if (size := self.size(digest)) > limit:
            raise over_limit(digest, size, limit)
        return b"".join(self.stream(digest))

    def stream(self, digest: Digest) -> Iterator[bytes]:
        """The bytes in bounded memory. They are known to be right only once the iterator has ended."""


class ObjectWriter(ObjectReader, Protocol):
    """Stores objects under their digests.

    Reads see what was put. `like` names an earlier object that this one mostly repeats.
    """

    def put(self, data: bytes, like: Digest | None = None) -> Digest: ...

    def put_file(self, file: Path | BinaryIO, like: Digest | None = None) -> Digest: ...


def chunks_of(file: Path | BinaryIO) -> Iterator[bytes]:
    """The rest of a file, in pieces. An open file is left open."""
    try:
        if isinstance(file, Path):
            with file.open("rb", buffering=0) as opened:
                while chunk := opened.read(CHUNK):
                    yield chunk
        else:
            while chunk := file.read(CHUNK):
                yield chunk
    except OSError as error:
        name = file if isinstance(file, Path) else "a file"
        raise InputError(
            f"Cannot read {name}: {error.strerror}. Check that it exists and is readable."
        ) from None


def over_limit(digest: Digest, size: int, limit: int) -> EvidenceError:
    """The error for an object that is too large to be read whole."""
    return EvidenceError(f"Object {digest} is {size:,} bytes, over the limit of {limit:,} for this use.")


class MemoryObjects(ObjectWriter):
    """Keeps what is put in memory, in front of an optional reader that it never changes."""

    def __init__(self, fallback: ObjectReader | None = None) -> None:
        self._objects: dict[Digest, bytes] = {}
        self._fallback = fallback

    def put(self, data: bytes, like: Digest | None = None) -> Digest:
        digest = digest_of(data)
        self._objects[digest] = data
        return digest

    def put_file(self, file: Path | BinaryIO, like: Digest | None = None) -> Digest:
        return self.put(b"".join(chunks_of(file)))

    def has(self, digest: Digest) -> bool:
        return digest in self._objects or (self._fallback is not None and self._fallback.has(digest))

    def size(self, digest: Digest) -> int:
        if digest in self._objects:
            return len(self._objects[digest])
        return self._elsewhere(digest).size(digest)

    def read(self, digest: Digest, limit: int = READ_LIMIT) -> bytes:
        if digest in self._objects:
            return super().read(digest, limit)
        return self._elsewhere(digest).read(digest, limit)

    def stream(self, digest: Digest) -> Iterator[bytes]:
        if digest in self._objects:
            yield self._objects[digest]
        else:
            yield from self._elsewhere(digest).stream(digest)

    def digests(self) -> list[Digest]:
        """Those of what was put here."""
        return list(self._objects)

    def held(self) -> list[bytes]:
        """What was put here, without the fallback's."""
        return list(self._objects.values())

    def _elsewhere(self, digest: Digest) -> ObjectReader:
        if self._fallback is None:
            raise EvidenceError(f"Object {digest} is missing.")
        return self._fallback


class HashOnly(MemoryObjects):
    """Digests without a store: keeps what `put` is given, such as trees, and only hashes files."""

    def __init__(self, fallback: ObjectReader | None = None) -> None:
        super().__init__(fallback)
        self._hashed: dict[Digest, int] = {}

    def put_file(self, file: Path | BinaryIO, like: Digest | None = None) -> Digest:
        digest, size = digest_and_size(chunks_of(file))
        self._hashed[digest] = size
        return digest

    def has(self, digest: Digest) -> bool:
        return digest in self._hashed or super().has(digest)

    def size(self, digest: Digest) -> int:
        return self._hashed[digest] if digest in self._hashed else super().size(digest)


def as_file(chunks: Iterator[bytes]) -> BinaryIO:
    """A stream of chunks as a file that can be read once."""
    return io.BufferedReader(_Stream(chunks), CHUNK)


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
