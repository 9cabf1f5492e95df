"""Reading, comparing and combining snapshots, with no file system. A snapshot is its root tree's digest."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, GetPydanticSchema, PlainSerializer

from sealrun.base.records import Digest
from sealrun.errors import EvidenceError, InputError
from sealrun.store.objects.interface import ObjectReader, ObjectWriter
from sealrun.store.snapshots.tree_format import EMPTY, Entry, TooLargeError, read_tree, to_bytes, write_tree

__all__ = [
    "EMPTY", "MAX_BYTES", "MAX_DEPTH", "MAX_ENTRIES", "Change", "Effect", "Entry", "Extent", "contents",
    "diff", "diff_files", "find", "from_files", "measure", "overlay", "read_tree", "references", "subtree",
    "walk", "with_entries", "without", "write_tree",
]  # fmt: skip

MAX_DEPTH = 128
MAX_ENTRIES = 2_000_000
MAX_BYTES = 1 << 40
_UNMEASURED_ENTRIES = 20_000

Effect = Literal["added", "changed", "removed"]


class Change(NamedTuple):
    """One path at which two snapshots differ. A side is None if it has nothing there."""

    path: str
    before: Entry | None
    after: Entry | None

    @property
    def effect(self) -> Effect:
        return "added" if self.before is None else "removed" if self.after is None else "changed"


class Extent(NamedTuple):
    """What a snapshot amounts to as a folder. `depth` is the number of parts in its longest path."""

    entries: int
    bytes: int
    depth: int


def subtree(entry: Entry | None) -> Digest:
    """What lies beneath an entry: nothing, unless it is a folder."""
    return entry.digest if entry and entry.kind == "folder" and entry.digest else EMPTY


def contents(entry: Entry | None) -> Digest:
    """What lies beneath a folder, shared or not. EMPTY for any other entry."""
    return entry.digest if entry and entry.kind in ("folder", "shared") and entry.digest else EMPTY


def _too_deep(digest: Digest) -> EvidenceError:
    return EvidenceError(f"The snapshot that holds tree {digest} is past the depth limit of {MAX_DEPTH}.")


def _measured_objects(
    objects: ObjectReader, tree: Digest, level: int, known: dict[Digest, Extent], shared: bool = True
) -> Iterator[Digest]:
    """Yield the objects of each tree that is not `known`, and add its extent there.

    A few trees that name each other many times can describe billions of files. Each is read only once here,
    so such a snapshot is refused at the cost of its stored size.
    """
    if level >= MAX_DEPTH:
        raise _too_deep(tree)
    yield tree
    count = size = depth = 0
    for entry in read_tree(objects, tree):
        below = Extent(0, entry.size, 0)
        if entry.kind == "file" and entry.digest:
            yield entry.digest
        elif (child := contents(entry) if shared else subtree(entry)) != EMPTY:
            if child not in known:
                yield from _measured_objects(objects, child, level + 1, known, shared)
            below = known[child]
        count, size, depth = count + below.entries + 1, size + below.bytes, max(depth, below.depth + 1)
        if count > MAX_ENTRIES or size > MAX_BYTES:
            raise EvidenceError(
                f"Snapshot {tree} is past the limit of {MAX_ENTRIES:,} files or {MAX_BYTES:,} bytes."
            )
    if level + depth > MAX_DEPTH:
        raise _too_deep(tree)
    known[tree] = Extent(count, size, depth)


def measure(objects: ObjectReader, snapshot: Digest, shared: bool = True) -> Extent:
    """Check every tree of a snapshot, and the limits on the whole, with or without its shared folders."""
    known: dict[Digest, Extent] = {}
    for _ in _measured_objects(objects, snapshot, 0, known, shared):
        pass
    return known[snapshot]


def references(objects: ObjectReader, snapshot: Digest, seen: set[Digest]) -> Iterator[Digest]:
    """Every tree and file object not in `seen`, which gains them. Leaves out EMPTY, which needs no storing.

    A tree in `seen` is still read: a file may have the same bytes as a tree, and would hide all beneath it.
    """
    if snapshot == EMPTY:
        return
    for digest in _measured_objects(objects, snapshot, 0, {}):
        if digest not in seen:
            seen.add(digest)
            yield digest


class _BoundedReader:
    """Reads parts of some snapshots, and measures them whole once the work stops being small."""

    def __init__(self, objects: ObjectReader, snapshots: Sequence[Digest]) -> None:
        self._objects, self._unmeasured, self._entries = objects, set(snapshots), 0

    def listing(self, tree: Digest, level: int) -> dict[str, Entry]:
        if level >= MAX_DEPTH and tree != EMPTY:
            raise _too_deep(tree)
        entries = read_tree(self._objects, tree)
        self._entries += len(entries)
        while self._unmeasured and self._entries > _UNMEASURED_ENTRIES:
            measure(self._objects, self._unmeasured.pop(), shared=False)
        return {entry.name: entry for entry in entries}


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def find(objects: ObjectReader, snapshot: Digest, path: str) -> Entry | None:
    """The entry at a relative path ("." is the root). Links are never followed."""
    parts = _parts(path)
    if path.startswith("/") or len(parts) > MAX_DEPTH:
        return None
    entry: Entry | None = Entry("", "folder", 0o755, snapshot)
    for part in parts:
        entry = next((child for child in read_tree(objects, contents(entry)) if child.name == part), None)
    return entry


def walk(objects: ObjectReader, snapshot: Digest) -> Iterator[tuple[str, Entry]]:
    """Every entry with its relative path, each folder before its contents."""
    reader = _BoundedReader(objects, [snapshot])

    def visit(tree: Digest, prefix: str, level: int) -> Iterator[tuple[str, Entry]]:
        for name, entry in reader.listing(tree, level).items():
            yield prefix + name, entry
            if entry.kind == "folder":
                yield from visit(subtree(entry), f"{prefix}{name}/", level + 1)

    return visit(snapshot, "", 0)


def diff(objects: ObjectReader, before: Digest, after: Digest) -> Iterator[Change]:
    """Every path that differs, at any depth. A folder on both sides is named only if its mode changed."""
    reader = _BoundedReader(objects, [before, after])

    def compare(old_tree: Digest, new_tree: Digest, prefix: str, level: int) -> Iterator[Change]:
        if old_tree == new_tree:
            return
        olds, news = reader.listing(old_tree, level), reader.listing(new_tree, level)
        for name in sorted(olds.keys() | news.keys(), key=to_bytes):
            old, new = olds.get(name), news.get(name)
            if old == new:
                continue
            if not (old and new and old.kind == new.kind == "folder" and old.mode == new.mode):
                yield Change(prefix + name, old, new)
            yield from compare(subtree(old), subtree(new), f"{prefix}{name}/", level + 1)

    return compare(before, after, "", 0)


def diff_files(objects: ObjectReader, before: Digest, after: Digest) -> Iterator[Change]:
    """As `diff`, without folders. A folder that replaces a file counts as that file's removal."""
    for path, *sides in diff(objects, before, after):
        old, new = (side if side and side.kind != "folder" else None for side in sides)
        if old or new:
            yield Change(path, old, new)


def overlay(writer: ObjectWriter, layers: Sequence[Digest]) -> Digest:
    """Lay snapshots over one another. Later layers win; folders merge; anything else replaces.

    A shared folder that a later layer adds to becomes an ordinary one.
    """
    reader = _BoundedReader(writer, layers)

    def merge(trees: Sequence[Digest], level: int) -> Digest:
        trees = [tree for tree in trees if tree != EMPTY]
        if len(set(trees)) <= 1:
            return trees[0] if trees else EMPTY
        entries: dict[str, Entry] = {}
        folders: dict[str, list[Digest]] = {}
        for tree in trees:
            for name, entry in reader.listing(tree, level).items():
                entries[name] = entry
                if entry.kind == "folder":
                    folders.setdefault(name, []).append(subtree(entry))
                elif entry.kind == "shared":
                    folders[name] = [contents(entry)]
                else:
                    folders.pop(name, None)
        for name, stack in folders.items():
            entries[name] = entries[name]._replace(digest=merge(stack, level + 1))
        return write_tree(writer, entries.values())

    return merge(layers, 0)


# The parts of a path, and what to put there. None removes it.
_Edit = tuple[list[str], Entry | None]


def _edit_of(path: str, entry: Entry | None) -> _Edit:
    parts = _parts(path)
    if path.startswith("/") or not parts or ".." in parts:
        raise InputError(f"{path!r} is not a path inside the folder. Use a relative path without '..'.")
    if len(parts) > MAX_DEPTH:
        raise TooLargeError(f"{path[:80]!r}... is past the depth limit of {MAX_DEPTH}. Use a shorter path.")
    return parts, entry


def _apply(writer: ObjectWriter, tree: Digest, edits: Sequence[_Edit]) -> Digest:
    entries = {entry.name: entry for entry in read_tree(writer, tree)}
    deeper: dict[str, list[_Edit]] = {}
    for (name, *rest), entry in edits:
        if rest:
            deeper.setdefault(name, []).append((rest, entry))
        elif entry is None:
            entries.pop(name, None)
        else:
            entries[name] = entry._replace(name=name)
    for name, inner in deeper.items():
        folder = entries.get(name)
        if folder and folder.kind == "shared":
            changed = _apply(writer, contents(folder), inner)
            entries[name] = (
                folder if changed == folder.digest else folder._replace(kind="folder", digest=changed)
            )
            continue
        if folder is None or folder.kind != "folder":
            if all(entry is None for _, entry in inner):
                continue
            folder = Entry(name, "folder", 0o755, EMPTY)
        entries[name] = folder._replace(digest=_apply(writer, subtree(folder), inner))
    return write_tree(writer, entries.values())


def without(writer: ObjectWriter, snapshot: Digest, paths: Sequence[str]) -> Digest:
    """Remove these paths, with all beneath them. A path that is not there is ignored."""
    return _apply(writer, snapshot, [_edit_of(path, None) for path in paths])


def with_entries(writer: ObjectWriter, snapshot: Digest, entries: Mapping[str, Entry]) -> Digest:
    """Put each entry at its path, under that path's name. Parents become folders if they are not."""
    return _apply(writer, snapshot, [_edit_of(path, entry) for path, entry in entries.items()])


def from_files(writer: ObjectWriter, files: Mapping[str, bytes]) -> Digest:
    """A snapshot of these files, with mode 644, in folders with mode 755."""
    entries = {path: Entry("", "file", 0o644, writer.put(data), len(data)) for path, data in files.items()}
    return with_entries(writer, EMPTY, entries)


def in_json_as(**words: str) -> GetPydanticSchema:
    """For a field of the type Effect whose JSON was released with other words."""
    effects = {word: effect for effect, word in words.items()}
    reads = BeforeValidator(lambda word: effects.get(word, word) if isinstance(word, str) else word)
    writes = PlainSerializer(lambda effect: words[effect], return_type=str, when_used="json")
    return GetPydanticSchema(lambda kind, handler: handler.generate_schema(Annotated[kind, reads, writes]))
