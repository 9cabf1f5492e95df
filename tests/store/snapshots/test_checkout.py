import os

import pytest
from hypothesis import given

from sealrun.errors import EvidenceError, InputError
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots.checkout import checkout, remove_folder, update
from sealrun.store.snapshots.from_folder import SnapshotLimits, StatCache, take_snapshot
from sealrun.store.snapshots.trees import EMPTY, Entry, from_files, write_tree
from tests.support.folders import doubling, folders, read_model, store_model, write_model


@given(folders(), folders())
def test_update_turns_any_folder_into_any_other_and_touches_nothing_outside(as_user, old, new):
    objects, cache, outside = MemoryObjects(), StatCache(), {b"a": ("file", 0o644, b"safe")}
    before, after = store_model(objects, old), store_model(objects, new)
    with as_user() as scratch:
        write_model(outside, scratch / "outside")
        checkout(objects, before, scratch / "w", cache=cache)
        update(objects, before, after, scratch / "w", cache=cache)
        assert take_snapshot(objects, scratch / "w", SnapshotLimits(9999, 9999), cache) == after
        assert read_model(scratch / "w") == new
        assert read_model(scratch / "outside") == outside
        assert sorted(os.listdir(scratch)) == ["outside", "w"]


def test_a_disk_that_ignores_case_is_named_as_the_cause(tmp_path, monkeypatch):
    objects, real = MemoryObjects(), os.open
    snapshot = from_files(objects, {"Makefile": b"1", "makefile": b"2"})

    def folding(name, *args, dir_fd=None):
        return real(name if dir_fd is None else name.lower(), *args, dir_fd=dir_fd)

    monkeypatch.setattr(os, "open", folding)
    with pytest.raises(InputError, match=r"makefile.*Use a case-sensitive volume"):
        checkout(objects, snapshot, tmp_path / "w")
    assert (tmp_path / "w/makefile").read_bytes() == b"1"


def test_update_does_not_write_through_links_that_it_did_not_expect(tmp_path):
    objects, outside = MemoryObjects(), {b"f": ("file", 0o644, b"safe")}
    before, after = (
        from_files(objects, dict.fromkeys(["d/f", "soft", "hard"], data)) for data in (b"1", b"2")
    )
    write_model(outside, tmp_path / "outside")
    write_model({b"d": ("link", 0, b"../outside"), b"soft": ("link", 0, b"../outside/f")}, tmp_path / "w")
    os.link(tmp_path / "outside/f", tmp_path / "w/hard")
    update(objects, before, after, tmp_path / "w")
    assert read_model(tmp_path / "outside") == outside
    assert [(tmp_path / "w" / path).read_text() for path in ("d/f", "soft", "hard")] == ["2"] * 3


def test_setuid_and_setgid_are_never_set(tmp_path):
    objects = MemoryObjects()
    snapshot = store_model(objects, {b"d": ("folder", 0o2755, {b"f": ("file", 0o6755, b"")})})
    checkout(objects, snapshot, tmp_path)
    assert read_model(tmp_path) == {b"d": ("folder", 0o755, {b"f": ("file", 0o755, b"")})}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_everything_goes_to_the_owner_but_not_what_a_link_points_at(tmp_path):
    objects = MemoryObjects()
    model = {b"d": ("folder", 0o755, {b"f": ("file", 0o644, b"")}), b"l": ("link", 0o777, b"..")}
    checkout(objects, store_model(objects, model), tmp_path / "w", owner=(1234, 1234))
    assert [os.lstat(tmp_path / path).st_uid for path in ("w", "w/d", "w/d/f", "w/l", ".")] == [1234] * 4 + [
        0
    ]


@pytest.mark.parametrize("place", [".", "file", "file/inner"])
def test_a_place_that_is_taken_is_refused(tmp_path, place):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError):
        checkout(MemoryObjects(), EMPTY, tmp_path / place)


def test_a_bomb_is_refused_before_anything_is_written(tmp_path):
    objects = MemoryObjects()
    with pytest.raises(EvidenceError, match="limit"):
        checkout(objects, doubling(objects, 60), tmp_path / "out")
    with pytest.raises(EvidenceError, match="limit"):
        update(objects, EMPTY, doubling(objects, 60), tmp_path)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("size", [1, 100])
def test_a_file_whose_size_is_a_lie_is_not_left_behind(tmp_path, size):
    objects = MemoryObjects()
    snapshot = write_tree(objects, [Entry("f", "file", 0o644, objects.put(b"four"), size)])
    with pytest.raises(EvidenceError, match="does not have"):
        checkout(objects, snapshot, tmp_path)
    assert os.listdir(tmp_path) == []


@given(folders())
def test_any_folder_can_be_removed_by_its_owner_and_links_are_not_followed(as_user, model):
    with as_user() as scratch:
        write_model({b"a": ("file", 0o644, b"")}, scratch / "outside")
        write_model(model, scratch / "w")
        (scratch / "w").chmod(0)
        remove_folder(scratch / "w")
        remove_folder(scratch / "w")
        assert sorted(path.name for path in scratch.rglob("*")) == ["a", "outside"]
