"""A shared folder is part of a snapshot, but only copying and checking out enter it."""

from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees


def sharing(objects):
    inner = trees.from_files(objects, {"x": b"x"})
    return trees.with_entries(objects, trees.EMPTY, {"deps": trees.Entry("", "shared", 0o755, inner)})


def test_a_shared_folder_is_referenced_but_not_walked():
    objects = MemoryObjects()
    snapshot = sharing(objects)
    assert [(path, entry.kind) for path, entry in trees.walk(objects, snapshot)] == [("deps", "shared")]
    assert objects.put(b"x") in set(trees.references(objects, snapshot, set()))


def test_a_layer_that_adds_to_a_shared_folder_keeps_its_files():
    objects = MemoryObjects()
    merged = trees.overlay(objects, [sharing(objects), trees.from_files(objects, {"deps/y": b"y"})])
    assert merged == trees.from_files(objects, {"deps/x": b"x", "deps/y": b"y"})
