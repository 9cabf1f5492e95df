import pytest
from hypothesis import given

from sealrun.errors import EvidenceError, InputError
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.trees import EMPTY, MAX_DEPTH, Entry
from tests.support.folders import doubling, flatten, folders, store_model


def laid(under, over):
    result = under | over
    for name in under.keys() & over.keys():
        if under[name][0] == over[name][0] == "folder":
            result[name] = ("folder", over[name][1], laid(under[name][2], over[name][2]))
    return result


@given(folders(), folders(), folders())
def test_overlay_agrees_with_the_model(first, second, third):
    objects = MemoryObjects()
    layers = [store_model(objects, model) for model in (first, second, third)]
    assert trees.overlay(objects, layers) == store_model(objects, laid(laid(first, second), third))


@given(folders(), folders())
def test_walk_find_and_diff_agree_with_the_model(old, new):
    objects = MemoryObjects()
    before, after = store_model(objects, old), store_model(objects, new)
    old, new = flatten(old), flatten(new)
    assert dict(trees.walk(objects, after)) == {path: trees.find(objects, after, path) for path in new}
    changes = list(trees.diff(objects, before, after))
    assert sorted(change.path for change in changes) == sorted(
        p for p in old | new if old.get(p) != new.get(p)
    )
    for path, *sides in changes:
        assert sides == [trees.find(objects, side, path) for side in (before, after)]


def test_paths_are_added_and_removed_without_following_links():
    objects = MemoryObjects()
    plain = trees.from_files(objects, {"d/a": b"1", "d/b": b"2"})
    linked = trees.with_entries(objects, plain, {"l": Entry("", "link", 0o777, target="d")})
    assert trees.find(objects, linked, "l/a") is None
    assert trees.without(objects, linked, ["l/a", "absent/x"]) == linked
    assert trees.without(objects, linked, ["l", "./d/b"]) == trees.from_files(objects, {"d/a": b"1"})


@pytest.mark.parametrize("path", ["../x", "/x", "", "a/" * 200])
def test_a_path_outside_the_snapshot_is_refused(path):
    with pytest.raises(InputError):
        trees.from_files(MemoryObjects(), {path: b""})


def test_a_file_with_a_trees_bytes_does_not_hide_what_the_tree_holds():
    objects, seen = MemoryObjects(), set()
    inner = trees.from_files(objects, {"secret": b"x"})
    decoy = trees.from_files(objects, {"copy": objects.read(inner)})
    assert list(trees.references(objects, decoy, seen)) == [decoy, inner]
    assert list(trees.references(objects, inner, seen)) == [objects.put(b"x")]
    assert list(trees.references(objects, EMPTY, seen)) == []


def too_deep(objects, leaf):
    deepest = trees.from_files(objects, {"a/" * (MAX_DEPTH - 1) + "f": leaf})
    assert trees.measure(objects, deepest).depth == len(list(trees.walk(objects, deepest))) == MAX_DEPTH
    return trees.write_tree(objects, [Entry("a", "folder", 0o755, deepest)])


@pytest.mark.parametrize("make", [too_deep, lambda objects, leaf: doubling(objects, 60, leaf)])
@pytest.mark.parametrize(
    "use",
    [
        lambda objects, one, _: list(trees.walk(objects, one)),
        lambda objects, one, _: list(trees.references(objects, one, set())),
        lambda objects, one, other: list(trees.diff(objects, one, other)),
        lambda objects, one, other: trees.overlay(objects, [one, other]),
    ],
)
def test_a_snapshot_past_the_limits_is_refused(make, use):
    objects = MemoryObjects()
    with pytest.raises(EvidenceError, match="limit"):
        use(objects, make(objects, b"1"), make(objects, b"2"))
