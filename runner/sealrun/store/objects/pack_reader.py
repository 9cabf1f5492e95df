"""Decodes and checks the entries of one pack, in bounded time and memory."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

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
_BLOCK, _RECENT_BLOCKS = MIB // 16, 32
_RANGE = 4 * MIB
_TOO_DEEP = "it rests on more deltas, or larger ones, than a pack may have"
_WRONG_HASH = "its bytes do not match its digest"


class Decoded(NamedTuple):
    """A checked object, and how many entries and bytes it takes to read it from nothing."""

    data: bytes
    depth: int
    total: int


class Recent:
    """The last few checked objects of delta chains, so that reading a chain in order is linear."""

    def __init__(self) -> None:
        self._objects: OrderedDict[tuple[str, int], Decoded] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, pack: str, number: int) -> Decoded | None:
        with self._lock:
            return self._objects.get((pack, number))

    def forget(self) -> None:
        with self._lock:
            self._objects, self._bytes = OrderedDict(), 0

    def add(self, pack: str, number: int, decoded: Decoded) -> None:
        with self._lock:
            if self._objects.setdefault((pack, number), decoded) is decoded:
                self._bytes += len(decoded.data)
            while self._bytes > _RECENT_BYTES or len(self._objects) > _RECENT_OBJECTS:
                self._bytes -= len(self._objects.popitem(last=False)[1].data)


class Blocks:
    """The last few blocks that were read from packs. A pack's small entries are mostly read together."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._block = lru_cache(_RECENT_BLOCKS)(
            lambda key, number: backend.read(key, number * _BLOCK, _BLOCK)
        )

    def read(self, key: str, start: int, length: int) -> bytes:
        number, offset = divmod(start, _BLOCK)
        if offset + length > _BLOCK:
            return self._backend.read(key, start, length)
        return self._block(key, number)[offset : offset + length]

    def forget(self) -> None:
        self._block.cache_clear()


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

    def _lineage(self, number: int) -> tuple[list[tuple[int, Row]], Decoded | None]:
        """From the index alone, an entry and its bases, newest first, as far as one that is decoded."""
        lineage: list[tuple[int, Row]] = []
        total = 0
        while (known := self._recent.get(self.key, number)) is None:
            row = self.row(number)
            lineage.append((number, row))
            total += row.size
            if row.size > SMALL or total > MAX_DELTA_BYTES or len(lineage) > MAX_DELTA_DEPTH:
                raise EvidenceError(_TOO_DEEP)
            if row.encoding != DELTA:
                return lineage, None
            number = row.base
        if total + known.total > MAX_DELTA_BYTES or len(lineage) + known.depth > MAX_DELTA_DEPTH:
            raise EvidenceError(_TOO_DEEP)
        return lineage, known

    def _follow_deltas(self, number: int) -> bytes:
        lineage, last = self._lineage(number)
        for step, row in reversed(lineage):
            base, depth, total = last or (None, 0, 0)
            last = Decoded(self._decode(row, base), depth + 1, total + row.size)
            # The bases too, since a journal is read from its end.
            self._recent.add(self.key, step, last)
        assert last is not None
        return last.data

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

    def __init__(self, blocks: Blocks, key: str, index: Index, recent: Recent) -> None:
        super().__init__(key, recent)
        self._blocks, self._index = blocks, index

    def row(self, number: int) -> Row:
        return self._index.row(number)

    def fetch(self, start: int, length: int) -> bytes:
        return self._blocks.read(self.key, start, length)
