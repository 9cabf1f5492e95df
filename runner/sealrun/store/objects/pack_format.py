"""The bytes of a pack: stored entries, then an index, then a trailer. Nothing in one is trusted."""

import hashlib
import struct
from collections.abc import Sequence
from typing import NamedTuple

from sealrun.base.records import Digest
from sealrun.errors import EvidenceError
from sealrun.store.backends.interface import Backend
from sealrun.store.objects.interface import MIB

RAW, ZSTD, DELTA = 0, 1, 2

MAX_ENTRIES = 250_000
# Larger objects are streamed, and take no part in deltas.
SMALL = 16 * MIB
# A large entry is padded to this ratio, so that a small pack cannot demand much work.
MAX_EXPANSION = 1024
MAX_WINDOW = 8 * MIB
# The most that one read may have to decode, counting the object and all its bases.
MAX_DELTA_DEPTH = 1024
MAX_DELTA_BYTES = 512 * MIB

MAGIC = b"sealpak1"
ROW = struct.Struct(">32sBQQQI")
TRAILER = struct.Struct(">I32s8s")
_FIRST_READ = 4096


class Row(NamedTuple):
    """One entry of the index. `length` counts stored bytes, `size` the object's; `base` is a row number."""

    sha256: bytes
    encoding: int
    offset: int
    length: int
    size: int
    base: int = 0


class Index(NamedTuple):
    """A pack's list of entries, still encoded."""

    rows: bytes
    # Where the stored entries end.
    end: int

    def digests(self) -> list[Digest]:
        rows = self.rows
        digests = ["sha256:" + rows[at : at + 32].hex() for at in range(0, len(rows), ROW.size)]
        if len(set(digests)) != len(digests):
            raise EvidenceError("its index lists an object twice")
        return digests

    def row(self, number: int) -> Row:
        # Rows are checked when used, which keeps opening quick and one bad row from spoiling the rest.
        row = Row._make(ROW.unpack_from(self.rows, number * ROW.size))
        if row.encoding not in (RAW, ZSTD, DELTA):
            raise EvidenceError(f"encoding {row.encoding} is unknown; a newer sealrun may have written it")
        if row.offset + row.length > self.end:
            raise EvidenceError("the entry lies outside the pack")
        if not _plausible(row):
            raise EvidenceError(f"{row.length:,} stored bytes cannot hold the {row.size:,} declared")
        if row.encoding == DELTA and row.base >= number:
            raise EvidenceError("the base of the delta is not an earlier entry")
        return row


def _plausible(row: Row) -> bool:
    if row.encoding == RAW:
        return row.length == row.size
    if row.size <= SMALL:
        return row.length < row.size
    return row.encoding == ZSTD and row.size <= row.length * MAX_EXPANSION


def encode_index(rows: Sequence[Row]) -> bytes:
    """The index and the trailer."""
    index = b"".join([ROW.pack(*row) for row in rows])
    return index + TRAILER.pack(len(rows), hashlib.sha256(index).digest(), MAGIC)


def read_index(backend: Backend, key: str) -> Index:
    """Read a pack's index. Raises EvidenceError if it is damaged.

    One ranged read for a small pack, and two for a large one.
    """
    tail, size = backend.read_tail(key, _FIRST_READ)
    if len(tail) < TRAILER.size or not tail.endswith(MAGIC):
        raise EvidenceError("it is cut short, or is not a pack that this version can read")
    count, checksum, _ = TRAILER.unpack(tail[-TRAILER.size :])
    length = count * ROW.size
    end = size - TRAILER.size - length
    if count > MAX_ENTRIES or end < 0:
        raise EvidenceError(f"it cannot hold the {count:,} entries that it declares")
    if length + TRAILER.size <= len(tail):
        rows = tail[-TRAILER.size - length : -TRAILER.size]
    else:
        rows = backend.read(key, end, length)
    if hashlib.sha256(rows).digest() != checksum:
        raise EvidenceError("its index does not match its checksum")
    return Index(rows, end)
