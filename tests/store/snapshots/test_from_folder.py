import os
import time

import pytest
from hypothesis import given

from sealrun.errors import InputError
from sealrun.store.objects.interface import HashOnly, MemoryObjects
from sealrun.store.objects.packed import PackedObjects
from sealrun.store.snapshots.checkout import checkout, remove_folder
from sealrun.store.snapshots.from_folder import SnapshotLimits, StatCache, TooLargeError, take_snapshot
from sealrun.store.snapshots.trees import find, from_files, walk
from tests.support.folders import folders, nest, read_model, store_model, write_model

LIMITS = SnapshotLimits(bytes=1 << 20, files=1000)


class Counting(MemoryObjects):
    reads = 0

    def put_file(self, file, like=None):
        self.reads += 1
        return super().put_file(file)


def set_clock(monkeypatch, nanoseconds):
    monkeypatch.setattr(time, "time_ns", lambda: nanoseconds)


@given(folders())
def test_any_folder_makes_the_round_trip_and_keeps_its_modes(as_user, model):
    objects = MemoryObjects()
    with as_user() as scratch:
        write_model(model, scratch / "in")
        snapshot = take_snapshot(objects, scratch / "in", LIMITS)
        checkout(objects, snapshot, scratch / "out")
        assert read_model(scratch / "in") == read_model(scratch / "out") == model
    assert snapshot == store_model(MemoryObjects(), model)


def test_modes_are_restored_when_a_snapshot_fails(as_user):
    model = {b"d": ("folder", 0, {b"f": ("file", 0, b"long")})}
    with as_user() as scratch:
        write_model(model, scratch / "in")
        with pytest.raises(TooLargeError):
            take_snapshot(HashOnly(), scratch / "in", SnapshotLimits(1, 9))
        assert read_model(scratch / "in") == model


def test_a_fifo_is_listed_and_not_made_again(tmp_path):
    objects = MemoryObjects()
    os.mkfifo(tmp_path / "pipe")
    snapshot = take_snapshot(objects, tmp_path, LIMITS)
    assert find(objects, snapshot, "pipe").kind == "special"
    assert checkout(objects, snapshot, tmp_path / "out") == ["pipe"]
    assert os.listdir(tmp_path / "out") == []


def test_a_sparse_file_is_refused_before_it_is_read(tmp_path):
    objects = Counting()
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(1 << 39)
    with pytest.raises(TooLargeError, match="1,048,576 bytes"):
        take_snapshot(objects, tmp_path, LIMITS)
    assert objects.reads == 0


@pytest.mark.parametrize(
    ("name", "levels", "files", "limit"),
    [
        ("d", 11, 10, "10 files"),
        ("d", 3000, 9999, "depth limit of 128"),
        ("d" * 250, 20, 99, "bytes in a path"),
    ],
    ids=["files", "depth", "path"],
)
def test_a_folder_past_a_limit_is_refused_and_can_be_removed(as_user, name, levels, files, limit):
    with as_user() as scratch:
        nest(scratch, name, levels)
        with pytest.raises(TooLargeError, match=limit):
            take_snapshot(HashOnly(), scratch, SnapshotLimits(1, files))
        remove_folder(scratch / name)
        assert os.listdir(scratch) == []


def test_authored_folders_get_plain_modes_and_are_never_chmodded(as_user):
    objects = MemoryObjects()
    with as_user() as scratch:
        write_model(
            {b"d": ("folder", 0o500, {b"f": ("file", 0o400, b""), b"x": ("file", 0o500, b"")})},
            scratch / "in",
        )
        snapshot = take_snapshot(objects, scratch / "in", LIMITS, authored=True)
        assert [entry.mode for _, entry in walk(objects, snapshot)] == [0o755, 0o644, 0o755]
        (scratch / "in/d/f").chmod(0)
        with pytest.raises(InputError, match=r"d/f.*Permission denied"):
            take_snapshot(objects, scratch / "in", LIMITS, authored=True)


def test_excluded_paths_leave_no_trace_under_any_name(tmp_path):
    (tmp_path / "kept").write_text("1")
    (tmp_path / "study.yaml").write_text("answers")
    os.link(tmp_path / "study.yaml", tmp_path / "alias")
    exclude, expected = (
        [tmp_path / "study.yaml", tmp_path / "artifacts/store"],
        from_files(HashOnly(), {"kept": b"1"}),
    )
    assert take_snapshot(HashOnly(), tmp_path, LIMITS, exclude=exclude, authored=True) == expected
    (tmp_path / "artifacts/store/packs").mkdir(parents=True)
    assert take_snapshot(HashOnly(), tmp_path, LIMITS, exclude=exclude, authored=True) == expected


def test_the_cache_skips_unchanged_files_and_sees_a_disguised_rewrite(tmp_path, monkeypatch):
    objects, cache, file = Counting(), StatCache(), tmp_path / "f"
    file.write_text("old")
    old = file.stat()
    set_clock(monkeypatch, old.st_ctime_ns + 10**10)
    assert len({take_snapshot(objects, tmp_path, LIMITS, cache) for _ in range(3)}) == objects.reads == 1
    while file.stat().st_ctime_ns == old.st_ctime_ns:
        file.write_text("new")
        os.utime(file, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert objects.read(find(objects, take_snapshot(objects, tmp_path, LIMITS, cache), "f").digest) == b"new"


def test_the_cache_distrusts_a_file_written_in_this_tick(tmp_path, monkeypatch):
    objects, cache = Counting(), StatCache()
    (tmp_path / "f").write_text("1")
    set_clock(monkeypatch, (tmp_path / "f").stat().st_ctime_ns + 10**6)
    take_snapshot(objects, tmp_path, LIMITS, cache)
    take_snapshot(objects, tmp_path, LIMITS, cache)
    assert objects.reads == 2


def test_a_cached_file_is_stored_if_the_store_lacks_it_and_only_then(backend, tmp_path, monkeypatch):
    objects, cache, memory = PackedObjects(backend, ["packs/"]), StatCache(), MemoryObjects()
    set_clock(monkeypatch, time.time_ns() + 10**11)
    snapshot = from_files(memory, {"d/f": b"1"})
    checkout(memory, snapshot, tmp_path / "w", cache=cache)
    for _ in range(2):
        with objects.batch() as writer:
            assert take_snapshot(writer, tmp_path / "w", LIMITS, cache) == snapshot
    assert objects.read(find(objects, snapshot, "d/f").digest) == b"1"
    assert len(backend.keys("packs/")) == 1


def test_a_cached_folder_is_stored_again_if_it_changed_or_the_store_lacks_it(tmp_path, monkeypatch):
    cache, objects = StatCache(), MemoryObjects()
    set_clock(monkeypatch, time.time_ns() + 10**11)
    write_model(
        {b"d": ("folder", 0o755, {b"a": ("file", 0o644, b"1"), b"b": ("link", 0o777, b"a")})}, tmp_path / "w"
    )
    first = take_snapshot(MemoryObjects(), tmp_path / "w", LIMITS, cache)
    assert take_snapshot(objects, tmp_path / "w", LIMITS, cache) == first
    assert [path for path, _ in walk(objects, first)] == ["d", "d/a", "d/b"]
    (tmp_path / "w/d/b").unlink()
    assert [path for path, _ in walk(objects, take_snapshot(objects, tmp_path / "w", LIMITS, cache))] == [
        "d",
        "d/a",
    ]


def rewrite(file):
    old = file.stat()
    while file.stat().st_ctime_ns == old.st_ctime_ns:
        file.write_text("2")
        os.utime(file, ns=(old.st_atime_ns, old.st_mtime_ns))


CHANGES = {
    "a rewrite": lambda d: rewrite(d / "a"),
    "a rewrite further down": lambda d: rewrite(d / "e/c"),
    "a mode": lambda d: (d / "a").chmod(0o700),
    "a folder's mode": lambda d: (d / "e").chmod(0o700),
    "a name": lambda d: (d / "a").rename(d / "z"),
    "a new folder": lambda d: (d / "f").mkdir(),
    "a link's target": lambda d: [(d / "new").symlink_to("b"), (d / "new").rename(d / "link")],
    "a folder for a file": lambda d: [(d / "a").unlink(), (d / "a").mkdir()],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_a_folder_that_was_unchanged_is_seen_and_its_neighbours_are_not_read(tmp_path, change):
    objects, cache, folder = Counting(), StatCache(), tmp_path / "d"
    (folder / "e").mkdir(parents=True)
    for name in ("a", "b", "e/c"):
        (folder / name).write_text("1")
    (folder / "link").symlink_to("a")
    time.sleep(0.05)
    (before,) = {take_snapshot(objects, tmp_path, LIMITS, cache) for _ in range(3)}
    CHANGES[change](folder)
    assert (
        before
        != take_snapshot(objects, tmp_path, LIMITS, cache)
        == take_snapshot(HashOnly(), tmp_path, LIMITS)
    )
    assert objects.reads <= 4


@pytest.mark.parametrize("limits", [SnapshotLimits(bytes=2, files=10), SnapshotLimits(bytes=10, files=2)])
def test_unchanged_files_count_towards_the_limits(tmp_path, monkeypatch, limits):
    objects, cache = MemoryObjects(), StatCache()
    for name in "abc":
        (tmp_path / name).write_text("1")
    set_clock(monkeypatch, time.time_ns() + 10**11)
    take_snapshot(objects, tmp_path, LIMITS, cache)
    with pytest.raises(TooLargeError, match="past the limit of 2 "):
        take_snapshot(objects, tmp_path, limits, cache)
