import os
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from sealrun.base.records import digest_of
from sealrun.errors import EvidenceError
from sealrun.store.objects import pack_reader, pack_writer, packed
from sealrun.store.objects.interface import MIB
from sealrun.store.objects.pack_format import SMALL
from sealrun.store.objects.packed import PackedObjects


def opened(backend):
    return PackedObjects(backend, ["packs/"])


def put(backend, *contents, again=False):
    with opened(backend).batch(again) as writer:
        return [writer.put(data) for data in contents]


def flip(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.chmod(0o644)
    path.write_bytes(data)


def converse(backend, turns, turn_bytes):
    generator, history, digests = random.Random(1), b"", [None]
    with opened(backend).batch() as writer:
        for _ in range(turns):
            history += generator.randbytes(turn_bytes)
            digests.append(writer.put(b'{"input":[' + history + b'],"tools":[]}', like=digests[-1]))
    return digests[1:]


def test_a_batch_is_one_pack_that_is_visible_only_when_it_ends(backend):
    contents, other = [b"", b"x", b"text " * 1000], opened(backend)
    with opened(backend).batch() as writer:
        digests = [writer.put(data) for data in contents]
        assert [writer.read(digest) for digest in digests] == contents
        assert other.missing(digests) == digests
    assert [other.read(digest) for digest in digests] == contents
    assert [other.size(digest) for digest in digests] == [0, 1, 5000]
    assert len(backend.keys("")) == 1


def test_a_failed_batch_leaves_nothing(local_backend):
    objects = opened(local_backend)

    def fail():
        with objects.batch() as writer:
            writer.put(b"lost")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert not objects.has(digest_of(b"lost"))
    assert [path.name for path in local_backend.root.rglob("*") if path.is_file()] == [".gitignore"]


def test_what_is_on_any_shelf_is_not_stored_again(backend):
    contents = [b"small", bytes(SMALL + 1)]
    put(backend, *contents)
    with PackedObjects(backend, ["new/", "packs/"]).batch() as writer:
        for data in contents:
            writer.put(data)
    assert backend.keys("new/") == []


def test_a_large_batch_rolls_over_even_during_a_read(backend, monkeypatch):
    monkeypatch.setattr(packed, "ROLL_OVER_BYTES", 1)
    large = random.Random(1).randbytes(SMALL + 1)
    with opened(backend).batch() as writer:
        chunks = writer.stream(writer.put(large))
        first = next(chunks)
        small = writer.put(b"small")
        assert digest_of(first + b"".join(chunks)) == digest_of(large)
    assert len(backend.keys("packs/")) == 2
    assert opened(backend).read(small) == b"small"


def test_a_conversation_is_stored_and_read_in_linear_terms(backend, monkeypatch):
    digests = converse(backend, turns=200, turn_bytes=5000)
    assert sum(map(backend.size, backend.keys("packs/"))) < 1.1 * 200 * 5000
    decoded, decode = [], pack_reader.Pack._decode
    monkeypatch.setattr(pack_reader.Pack, "_decode", lambda *given: decoded.append(1) or decode(*given))
    objects = opened(backend)
    assert [digest_of(objects.read(digest)) for digest in digests] == digests
    assert len(decoded) <= 202


@pytest.mark.parametrize("order", [list, reversed])
def test_reading_a_line_of_deltas_does_not_walk_it_again_for_each(local_backend, monkeypatch, order):
    digests = converse(local_backend, turns=200, turn_bytes=100)
    rows, row = [], pack_reader.StoredPack.row
    monkeypatch.setattr(pack_reader.StoredPack, "row", lambda *given: rows.append(1) or row(*given))
    objects = opened(local_backend)
    assert all(digest_of(objects.read(digest)) == digest for digest in order(digests))
    assert len(rows) < 3 * 200


@pytest.mark.parametrize(("limit", "value"), [("MAX_DELTA_DEPTH", 4), ("MAX_DELTA_BYTES", 10_000)])
def test_a_delta_past_a_limit_is_refused_though_its_base_was_just_read(
    local_backend, monkeypatch, limit, value
):
    digests, objects = converse(local_backend, turns=20, turn_bytes=200), opened(local_backend)
    monkeypatch.setattr(pack_reader, limit, value)
    with pytest.raises(EvidenceError, match="rests on more deltas"):
        list(map(objects.read, digests))


def test_a_delta_finds_the_start_of_a_long_base(backend):
    converse(backend, turns=2, turn_bytes=6 * MIB)
    assert sum(map(backend.size, backend.keys("packs/"))) < 12.1 * MIB


@pytest.mark.parametrize(("limit", "value"), [("MAX_DELTA_DEPTH", 4), ("MAX_DELTA_BYTES", 10_000)])
def test_the_writer_keeps_deltas_within_what_the_reader_allows(backend, monkeypatch, limit, value):
    for module in (pack_reader, pack_writer):
        monkeypatch.setattr(module, limit, value)
    for digest in converse(backend, turns=20, turn_bytes=200):
        assert digest_of(opened(backend).read(digest)) == digest


def test_a_large_file_is_streamed_both_ways(backend, tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(150 * MIB)
    tracemalloc.start()
    with opened(backend).batch() as writer:
        digest = writer.put_file(tmp_path / "large")
    size = sum(map(len, opened(backend).stream(digest)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 150 * MIB
    assert peak < 40 * MIB
    with pytest.raises(EvidenceError, match=f"{digest}.*over the limit"):
        opened(backend).read(digest, limit=MIB)


@pytest.mark.parametrize("size", [1000, SMALL + 1])
def test_a_damaged_copy_gives_way_to_a_good_one(local_backend, size):
    data = random.Random(1).randbytes(size)
    (digest,) = put(local_backend, data)
    flip(local_backend.root / local_backend.keys("packs/")[0], 500)
    objects = opened(local_backend)
    with pytest.raises(EvidenceError, match=f"{digest} is damaged"):
        list(objects.stream(digest))
    put(local_backend, data, again=True)
    assert digest_of(b"".join(objects.stream(digest))) == digest_of(objects.read(digest)) == digest


def test_a_damaged_index_spoils_only_its_own_pack(local_backend):
    (lost,) = put(local_backend, b"lost")
    (key,) = local_backend.keys("packs/")
    (kept,) = put(local_backend, b"kept")
    flip(local_backend.root / key, 10)
    objects = opened(local_backend)
    assert objects.read(kept) == b"kept"
    with pytest.raises(EvidenceError, match=f"{lost} is missing.*unreadable pack.*{key}"):
        objects.read(lost)


def test_threads_share_a_store_and_no_descriptor_is_kept(local_backend):
    objects, before = opened(local_backend), len(os.listdir("/dev/fd"))

    def round_trip(data):
        with objects.batch() as writer:
            digest = writer.put(data)
        return objects.read(digest)

    contents = [b"%d" % (number // 2) * 100 for number in range(60)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(round_trip, contents)) == contents
    assert len(os.listdir("/dev/fd")) <= before
