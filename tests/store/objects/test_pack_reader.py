import hashlib
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from sealrun.base.records import digest_of
from sealrun.errors import EvidenceError
from sealrun.store.backends.local import LocalBackend
from sealrun.store.objects.pack_format import (
    DELTA,
    MAGIC,
    RAW,
    SMALL,
    TRAILER,
    ZSTD,
    Row,
    encode_index,
    read_index,
)
from sealrun.store.objects.packed import PackedObjects

TEXT = b"".join(b"line %d\n" % number for number in range(40))
CONTENTS = [b"", b"raw", TEXT, TEXT + b"one", TEXT + b"one two"]
SHA = hashlib.sha256(b"x").digest()


class Packs:
    """One honest pack, and a place to read altered ones from."""

    def __init__(self, root):
        backend, like = LocalBackend(root), None
        with PackedObjects(backend, ["honest/"]).batch() as writer:
            for data in CONTENTS:
                like = writer.put(data, None if data == TEXT else like)
        (key,) = backend.keys("honest/")
        index = read_index(backend, key)
        self.backend, self.pack = backend, backend.read(key)
        self.body, self.rows = self.pack[: index.end], [index.row(n) for n in range(len(CONTENTS))]
        (root / "altered").mkdir()

    def open(self, pack):
        (self.backend.root / "altered/x.pack").write_bytes(pack)
        return PackedObjects(self.backend, ["altered/"])

    def survivors(self, pack):
        """How many objects can be read. None may come back wrong, or fail in another way."""
        objects, count = self.open(pack), 0
        for data in CONTENTS:
            with suppress(EvidenceError):
                assert objects.read(digest_of(data)) == data
                assert objects.size(digest_of(data)) == len(data)
                count += 1
            with suppress(EvidenceError):
                assert b"".join(objects.stream(digest_of(data))) == data
        return count


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    return Packs(tmp_path_factory.mktemp("packs"))


def test_the_honest_pack_has_every_encoding(packs):
    assert [row.encoding for row in packs.rows] == [RAW, RAW, ZSTD, DELTA, DELTA]
    assert packs.survivors(packs.pack) == len(CONTENTS)


def test_no_changed_byte_or_cut_gives_wrong_bytes(packs):
    for at, byte in enumerate(packs.pack):
        survivors = packs.survivors(packs.pack[:at] + bytes([byte ^ 1]) + packs.pack[at + 1 :])
        assert survivors == 0 or at < len(packs.body)
        assert packs.survivors(packs.pack[:at]) == 0


@settings(max_examples=200)
@given(st.integers(0, 600), st.integers(0, 20), st.binary(max_size=20))
def test_no_splice_gives_wrong_bytes(packs, at, length, new):
    pack = packs.pack[:at] + new + packs.pack[at + length :]
    assert packs.survivors(pack) == len(CONTENTS) or pack != packs.pack


@settings(max_examples=300)
@given(st.integers(0, 4), st.sampled_from(Row._fields[1:]), st.integers(0, 300) | st.integers(0, 2**64 - 1))
def test_an_index_that_lies_with_a_right_checksum_spoils_only_what_it_lies_about(packs, number, field, value):
    rows = list(packs.rows)
    rows[number] = rows[number]._replace(**{field: value % {"encoding": 4, "base": 2**32}.get(field, 2**64)})
    assert packs.survivors(packs.body + encode_index(rows)) >= 2


def pack_of(body, *rows):
    return body + encode_index(rows)


def deltas(count, size):
    rows = [Row(n.to_bytes(32), DELTA if n else ZSTD, 0, 1, size, max(0, n - 1)) for n in range(count)]
    return pack_of(b"x", *rows, Row(SHA, DELTA, 0, 1, size, count - 1))


BOMB = zstandard.compress(bytes(2 * SMALL))
PADDED = BOMB + bytes(100_000)
HOSTILE = {
    "disagree about its size": pack_of(BOMB, Row(SHA, ZSTD, 0, len(BOMB), 100_000)),
    "cannot hold the 1,099": pack_of(BOMB, Row(SHA, ZSTD, 0, len(BOMB), 1 << 40)),
    "cannot be decompressed": pack_of(PADDED, Row(SHA, ZSTD, 0, len(PADDED), 3 * SMALL)),
    "do not match its digest": pack_of(PADDED, Row(SHA, ZSTD, 0, len(PADDED), SMALL + 1)),
    "outside the pack": pack_of(b"x", Row(SHA, RAW, 0, 1 << 60, 1 << 60)),
    "not an earlier entry": pack_of(b"x", Row(SHA, DELTA, 0, 1, 9, 0)),
    "more deltas": deltas(2000, 9),
    "larger ones": deltas(100, SMALL),
    "twice": pack_of(b"x", *[Row(SHA, RAW, 0, 1, 1)] * 2),
    "4,294,967,295 entries": TRAILER.pack(2**32 - 1, SHA, MAGIC),
    "encoding 7 is unknown": pack_of(b"x", Row(SHA, 7, 0, 1, 1)),
}


@pytest.mark.parametrize("reason", HOSTILE)
def test_a_hostile_pack_is_refused_with_the_reason(packs, reason):
    objects = packs.open(HOSTILE[reason])
    for read in (objects.read, lambda digest: list(objects.stream(digest))):
        with pytest.raises(EvidenceError, match=reason):
            read(digest_of(b"x"))
