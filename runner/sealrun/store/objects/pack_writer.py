"""Puts one pack together in a staged file, and stores it."""

import secrets
from collections.abc import Callable, Iterable

import zstandard

from sealrun.base.records import Digest, digest_and_size, hex_of
from sealrun.store.backends.interface import Backend, StoreUnavailableError
from sealrun.store.objects.interface import MIB
from sealrun.store.objects.pack_format import (
    DELTA,
    MAX_DELTA_BYTES,
    MAX_DELTA_DEPTH,
    MAX_EXPANSION,
    RAW,
    SMALL,
    TRAILER,
    ZSTD,
    Index,
    Row,
    encode_index,
)
from sealrun.store.objects.pack_reader import Blocks, Decoded, Pack, Recent, StoredPack, as_dictionary

SUFFIX = ".pack"
_LEVEL = 3


def _delta(data: bytes, base: bytes) -> bytes:
    # The level's own window and tables would forget all but the end of a long base.
    window = max(17, (len(base) + len(data)).bit_length())
    table = min(22, window - 3)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, window_log=window, hash_log=table, chain_log=table, write_content_size=True
    )
    compressor = zstandard.ZstdCompressor(dict_data=as_dictionary(base), compression_params=parameters)
    return compressor.compress(data)


class OpenPack(Pack):
    """A pack that is still being written. Its entries can be read already."""

    def __init__(self, backend: Backend, shelf: str, recent: Recent) -> None:
        # A name taken from the contents would collide with the damaged pack that a repair stands in for.
        super().__init__(shelf + secrets.token_hex(16) + SUFFIX, recent)
        self.numbers: dict[Digest, int] = {}
        self._backend = backend
        self._rows: list[Row] = []
        # For each delta, how many entries and bytes it takes to read it.
        self._costs: dict[int, tuple[int, int]] = {}
        self._compressor = zstandard.ZstdCompressor(level=_LEVEL)
        self._staged = backend.stage()

    @property
    def length(self) -> int:
        return self._staged.size

    def row(self, number: int) -> Row:
        return self._rows[number]

    def fetch(self, start: int, length: int) -> bytes:
        return self._staged.read(start, length)

    def add_small(self, digest: Digest, data: bytes, like: Digest | None) -> None:
        number, offset = len(self._rows), self.length
        base = self.numbers.get(like) if like else None
        cost = None if base is None else self._cost_on(base, len(data))
        if base is not None and cost:
            encoding, stored = DELTA, _delta(data, b"".join(self.stream(base)))
        else:
            encoding, stored, base = ZSTD, self._compressor.compress(data), 0
        if len(stored) >= len(data):
            encoding, stored, base = RAW, data, 0
        self._staged.append(stored)
        self._add_row(digest, encoding, offset, len(data), base)
        if encoding == DELTA and cost:
            self._costs[number] = cost
            self._recent.add(self.key, number, Decoded(data, *cost))

    def _cost_on(self, base: int, size: int) -> tuple[int, int] | None:
        """What reading a delta against `base` would take, or None if the reader would refuse it."""
        base_size = self._rows[base].size
        depth, total = self._costs.get(base, (1, base_size))
        if not 0 < base_size <= SMALL or depth >= MAX_DELTA_DEPTH or total + size > MAX_DELTA_BYTES:
            return None
        return depth + 1, total + size

    def add_large(self, chunks: Iterable[bytes], is_stored: Callable[[Digest], bool]) -> Digest:
        """Write in one pass, and take it back if the digest turns out to be stored already."""
        offset = self.length
        compressor = zstandard.ZstdCompressor(level=_LEVEL).compressobj()
        kept = False
        try:
            digest, size = digest_and_size(chunks, lambda raw: self._staged.append(compressor.compress(raw)))
            if not is_stored(digest):
                self._staged.append(compressor.flush())
                while (short := -(-size // MAX_EXPANSION) - (self.length - offset)) > 0:
                    self._staged.append(bytes(min(short, MIB)))
                self._add_row(digest, ZSTD, offset, size)
                kept = True
        finally:
            if not kept:
                self._staged.truncate(offset)
        return digest

    def _add_row(self, digest: Digest, encoding: int, offset: int, size: int, base: int = 0) -> None:
        """Add the entry that was just written, from `offset` on, to the index."""
        self.numbers[digest] = len(self._rows)
        sha256 = bytes.fromhex(hex_of(digest))
        self._rows.append(Row(sha256, encoding, offset, self.length - offset, size, base))

    def store(self, blocks: Blocks) -> StoredPack:
        end, ending = self.length, encode_index(self._rows)
        self._staged.append(ending)
        if not self._backend.create_from(self.key, self._staged):
            raise StoreUnavailableError(
                f"The store at {self._backend.location} refused the new pack {self.key}. Try again."
            )
        return StoredPack(blocks, self.key, Index(ending[: -TRAILER.size], end), self._recent)

    def close(self) -> None:
        self._staged.close()
