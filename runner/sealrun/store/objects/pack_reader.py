"""Decodes and checks the entries of one pack, in bounded time and memory."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterator

import zstandard

from sealrun.errors import EvidenceError
from sealrun.store.backends.interface import Backend
from sealrun.store.objects.interface import MIB, as_file
from sealrun.store.objects.pack_format import (
    DELTA,
    MAX_DELTA_BYTES,
    MAX_DELTA_DEPTH,
    MAX_WINDOW,
    RAW,
    SMALL,
    Index,
    Row,
)

_RECENT_BYTES = 2 * SMALL
_RECENT_OBJECTS = 256
_RANGE = 4 * MIB
_WRONG_HASH = "its bytes do not match its digest"


class Recent:
    """The last few checked objects of delta chains, so that reading a chain in order is linear."""

    def __init__(self) -> None:
        self._objects: OrderedDict[tuple[str, int], bytes] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, pack: str, number: int) -> bytes | None:
        with self._lock:
            return self._objects.get((pack, number))

    def add(self, pack: str, number: int, data: bytes) -> None:
        with self._lock:
            self._bytes += len(data) - len(self._objects.pop((pack, number), b""))
            self._objects[pack, number] = data
            while self._bytes > _RECENT_BYTES or len(self._objects) > _RECENT_OBJECTS:
                self._bytes -= len(self._objects.popitem(last=False)[1])


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


_per_thread = _PerThread()


def as_dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    """A delta's base, in the form that zstd takes."""
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _decompress(stored: bytes, size: int, base: bytes | None) -> bytes:
    try:
        # The library allocates whatever the frame declares.
        if zstandard.frame_content_size(stored) != size:
            raise EvidenceError("its frame and the index disagree about its size")
        if base is None:
            return _per_thread.decompressor.decompress(stored)
        return zstandard.ZstdDecompressor(dict_data=as_dictionary(base)).decompress(stored)
    except zstandard.ZstdError as error:
        raise EvidenceError(f"it cannot be decompressed ({error})") from None


class Pack(ABC):
    """A pack, stored or still being written. An EvidenceError from it gives only the reason."""

    def __init__(self, key: str, recent: Recent) -> None:
        self.key, self._recent = key, recent

    @abstractmethod
    def row(self, number: int) -> Row: ...

    @abstractmethod
    def fetch(self, start: int, length: int) -> bytes: ...

    def stream(self, number: int) -> Iterator[bytes]:
        """A small object is checked before it is yielded, and a large one after."""
        row = self.row(number)
        if row.size > SMALL:
            yield from self._stream_large(row)
        else:
            yield self.read(number, row)

    def read(self, number: int, row: Row) -> bytes:
        """The whole of the entry with this number and row, checked."""
        if row.size > SMALL:
            return b"".join(self._stream_large(row))
        return self._follow_deltas(number) if row.encoding == DELTA else self._decode(row, None)

    def _decode(self, row: Row, base: bytes | None) -> bytes:
        data = self.fetch(row.offset, row.length) if row.length else b""
        if row.encoding != RAW:
            data = _decompress(data, row.size, base)
        if len(data) != row.size or hashlib.sha256(data).digest() != row.sha256:
            raise EvidenceError(_WRONG_HASH)
        return data

    def _lineage(self, number: int) -> list[tuple[int, Row]]:
        """An entry and its bases, newest first, from the index alone."""
        lineage: list[tuple[int, Row]] = []
        total = 0
        while True:
            row = self.row(number)
            lineage.append((number, row))
            total += row.size
            if row.size > SMALL or total > MAX_DELTA_BYTES or len(lineage) > MAX_DELTA_DEPTH:
                raise EvidenceError("it rests on more deltas, or larger ones, than a pack may have")
            if row.encoding != DELTA:
                return lineage
            number = row.base

    def _follow_deltas(self, number: int) -> bytes:
        pending, data = [], None
        for step, row in self._lineage(number):
            if (data := self._recent.get(self.key, step)) is not None:
                break
            pending.append(row)
        for row in reversed(pending):
            data = self._decode(row, data)
        assert data is not None
        self._recent.add(self.key, number, data)
        return data

    def _stream_large(self, row: Row) -> Iterator[bytes]:
        end = row.offset + row.length
        source = as_file(self.fetch(at, min(_RANGE, end - at)) for at in range(row.offset, end, _RANGE))
        if row.encoding != RAW:
            decompressor = zstandard.ZstdDecompressor(max_window_size=MAX_WINDOW)
            source = decompressor.stream_reader(source, read_size=_RANGE, closefd=False)
        hasher, left = hashlib.sha256(), row.size
        try:
            # Never past the declared size: what follows the frame is padding.
            while left and (chunk := source.read(min(left, MIB))):
                hasher.update(chunk)
                left -= len(chunk)
                yield chunk
        except zstandard.ZstdError as error:
            raise EvidenceError(f"it cannot be decompressed ({error})") from None
        if left or hasher.digest() != row.sha256:
            raise EvidenceError(_WRONG_HASH)


class StoredPack(Pack):
    """Holds its index and no file descriptor."""

    def __init__(self, backend: Backend, key: str, index: Index, recent: Recent) -> None:
        super().__init__(key, recent)
        self._backend, self._index = backend, index

    def row(self, number: int) -> Row:
        return self._index.row(number)

    def fetch(self, start: int, length: int) -> bytes:
        return self._backend.read(self.key, start, length)
