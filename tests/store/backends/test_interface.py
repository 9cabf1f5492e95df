from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from sealrun.errors import InputError
from sealrun.store.backends.interface import MissingKeyError


def test_a_key_is_written_once(backend):
    assert backend.create("a/b", b"first")
    assert not backend.create("a/b", b"second")
    assert backend.read("a/b") == b"first"


def test_ranges_stop_at_the_end_of_a_value(backend):
    backend.create("k", b"0123456789")
    assert [backend.read("k", *span) for span in [(2, 3), (8,), (8, 1 << 60), (20, 1)]] == [
        b"234",
        b"89",
        b"89",
        b"",
    ]
    assert backend.read_tail("k", 3) == (b"789", 10)
    assert backend.read_tail("k", 30) == (b"0123456789", 10)
    assert backend.size("k") == 10


@pytest.mark.parametrize("key", ["absent", "a", "a/b/c"])
def test_only_a_key_can_be_read(backend, key):
    backend.create("a/b", b"")
    with pytest.raises(MissingKeyError, match=key):
        backend.read(key)


def test_listings_are_sorted_and_keep_to_their_prefix(backend):
    for key in ["r/2/x", "r/1/y/z", "r/0", "rr/1"]:
        backend.create(key, b"")
    assert backend.keys("r/") == ["r/0", "r/1/y/z", "r/2/x"]
    assert backend.children("r/") == ["0", "1", "2"]
    assert backend.children("") == ["r", "rr"]
    assert backend.keys("none/") == backend.children("none/") == []


@pytest.mark.parametrize(
    "key", ["../x", "a/../../x", "/x", "a//b", "a/./b", ".staging/x", "a\\b", "a\0", "\udcff"]
)
def test_keys_cannot_climb_out(backend, key):
    for use in (lambda key: backend.create(key, b""), backend.read, backend.keys, backend.children):
        with pytest.raises(InputError, match="cannot name anything"):
            use(key)


def test_a_staged_value_is_invisible_until_it_has_a_key(backend):
    with backend.stage() as staged:
        staged.append(b"kept, dropped")
        staged.flush()
        staged.truncate(4)
        staged.append(b"!")
        assert backend.keys("") == backend.children("") == []
        assert backend.create_from("k", staged)
    assert backend.read("k") == b"kept!"


def test_racing_writers_have_one_winner(backend):
    barrier = Barrier(8)

    def write(key, writer):
        barrier.wait()
        return backend.create(key, bytes([writer]) * 10_000)

    with ThreadPoolExecutor(8) as pool:
        for round_ in range(10):
            key = f"race/{round_}/claim"
            won = list(pool.map(write, [key] * 8, range(8)))
            assert won.count(True) == 1
            assert backend.read(key) == bytes([won.index(True)]) * 10_000
