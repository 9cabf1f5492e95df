"""Writes the `.git` of a starting commit. It runs no git, so a snapshot always gives the same bytes."""

import hashlib
import re
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import BinaryIO, NamedTuple, cast

from sealrun.base.records import Digest
from sealrun.errors import EvidenceError
from sealrun.store.objects.interface import MIB, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.tree_format import to_bytes

# Bundles are verified against these bytes, so they belong to the format.
_SIGNATURE = b"Developer <developer@example.org> 1577836800 +0000"
_FIXED = {
    "HEAD": b"ref: refs/heads/main\n",
    "config": (
        b"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n"
        b"\tlogallrefupdates = true\n[gc]\n\tauto = 0\n"
        b"[user]\n\tname = Developer\n\temail = developer@example.org\n"
    ),
    # Files are committed byte for byte, so a conversion would make them look changed.
    "info/attributes": b"* -text -ident -filter -working-tree-encoding\n",
}
_BLOCK = 0xFFFF


class _Object(NamedTuple):
    id: bytes
    loose: trees.Entry


class _Folder(NamedTuple):
    id: bytes
    # Of everything beneath it, too.
    objects: list[_Object]
    lines: list[bytes]


class CommitWriter:
    """Stores the `.git` folders of starting commits.

    Objects are loose, so arms and tasks share them in the store, and no pack sets an arm's files apart.
    """

    def __init__(self, writer: ObjectWriter) -> None:
        self._writer = writer
        self._blobs: dict[Digest, _Object] = {}
        self._folders: dict[tuple[Digest, bytes], _Folder] = {}
        self._prefix_folders: dict[frozenset[trees.Entry], Digest] = {}
        self._last_index: Digest | None = None

    def repository(self, tracked: Digest, untracked: Sequence[str], history: Digest) -> Digest:
        """`history` is EMPTY, or a `.git` whose HEAD becomes the parent."""
        writer = self._writer
        root = self._folder(tracked, b"", 0)
        head = trees.find(writer, history, "HEAD")
        parent = b"parent " + writer.read(head.digest) if head and head.digest else b""
        text = b"tree %s\n%sauthor %s\ncommitter %s\n\nStart\n"
        commit = self._small(b"commit", text % (root.id.hex().encode(), parent, _SIGNATURE, _SIGNATURE))
        files = _FIXED | {
            "refs/heads/main": commit.id.hex().encode() + b"\n",
            "info/exclude": b"".join(map(_pattern, untracked)),
        }
        index = b"DIRC" + struct.pack(">II", 2, len(root.lines)) + b"".join(root.lines)
        index += hashlib.sha1(index, usedforsecurity=False).digest()
        self._last_index = writer.put(index, like=self._last_index)
        entries = {
            "index": trees.Entry("", "file", 0o644, self._last_index, len(index)),
            "objects": trees.Entry("", "folder", 0o755, self._objects_folder([commit, *root.objects])),
        }
        own = trees.with_entries(writer, trees.from_files(writer, files), entries)
        return trees.overlay(writer, [history, own])

    def _folder(self, tree: Digest, prefix: bytes, level: int) -> _Folder:
        if (tree, prefix) not in self._folders:
            if level >= trees.MAX_DEPTH or len(self._folders) > trees.MAX_ENTRIES:
                raise EvidenceError(f"Snapshot {tree} is too deep or too large to commit.")
            self._folders[tree, prefix] = self._new_folder(tree, prefix, level)
        return self._folders[tree, prefix]

    def _new_folder(self, tree: Digest, prefix: bytes, level: int) -> _Folder:
        listed: list[bytes] = []
        objects: list[_Object] = []
        index: list[bytes] = []
        for entry in sorted(trees.read_tree(self._writer, tree), key=_git_order):
            name = to_bytes(entry.name)
            if name.lower() == b".git":
                continue
            if entry.kind == "folder":
                inner = self._folder(trees.subtree(entry), prefix + name + b"/", level + 1)
                if inner.lines:
                    listed.append(b"40000 %s\0%s" % (name, inner.id))
                    objects += inner.objects
                    index += inner.lines
            elif entry.kind in ("file", "link"):
                mode = 0o120000 if entry.kind == "link" else 0o100755 if entry.mode & 0o100 else 0o100644
                blob = self._blob(entry)
                listed.append(b"%o %s\0%s" % (mode, name, blob.id))
                objects.append(blob)
                index.append(_index_entry(prefix + name, mode, blob.id))
        own = self._small(b"tree", b"".join(listed))
        return _Folder(own.id, [own, *objects], index)

    def _blob(self, entry: trees.Entry) -> _Object:
        if entry.digest is None:
            return self._small(b"blob", to_bytes(entry.target or ""))
        if entry.digest not in self._blobs:
            self._blobs[entry.digest] = self._object(b"blob", entry.size, self._writer.stream(entry.digest))
        return self._blobs[entry.digest]

    def _small(self, kind: bytes, data: bytes) -> _Object:
        return self._object(kind, len(data), [data])

    def _object(self, kind: bytes, size: int, chunks: Iterable[bytes]) -> _Object:
        hasher, checksum = hashlib.sha1(usedforsecurity=False), 1
        with tempfile.SpooledTemporaryFile(16 * MIB) as loose:
            # Deflate's stored blocks, since compressed bytes differ between builds of zlib.
            loose.write(b"\x78\x01")
            for block in _blocks(chain([b"%s %d\0" % (kind, size)], chunks)):
                hasher.update(block)
                checksum = zlib.adler32(block, checksum)
                loose.write(struct.pack("<?HH", len(block) < _BLOCK, len(block), len(block) ^ _BLOCK) + block)
            loose.write(struct.pack(">I", checksum))
            length = loose.tell()
            loose.seek(0)
            digest = self._writer.put_file(cast("BinaryIO", loose))
        return _Object(hasher.digest(), trees.Entry(hasher.hexdigest()[2:], "file", 0o644, digest, length))

    def _objects_folder(self, objects: Iterable[_Object]) -> Digest:
        by_byte: dict[int, list[trees.Entry]] = {}
        for name, loose in objects:
            by_byte.setdefault(name[0], []).append(loose)
        folders = []
        for byte, found in by_byte.items():
            if (entries := frozenset(found)) not in self._prefix_folders:
                self._prefix_folders[entries] = trees.write_tree(self._writer, entries)
            folders.append(trees.Entry(f"{byte:02x}", "folder", 0o755, self._prefix_folders[entries]))
        return trees.write_tree(self._writer, folders)


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Full blocks, then one that is shorter and may be empty."""
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        whole = len(data) - len(data) % _BLOCK
        yield from (data[start : start + _BLOCK] for start in range(0, whole, _BLOCK))
        rest = data[whole:]
    yield rest


def _git_order(entry: trees.Entry) -> bytes:
    return to_bytes(entry.name) + b"/" * (entry.kind == "folder")


def _index_entry(path: bytes, mode: int, blob: bytes) -> bytes:
    """With no times and no size, as after `git read-tree`, git compares the content."""
    entry = struct.pack(">24xI12x20sH", mode, blob, min(len(path), 0xFFF)) + path
    return entry + b"\0" * (8 - len(entry) % 8)


def _pattern(path: str) -> bytes:
    escaped = re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", to_bytes(path))
    return b"/" + re.sub(rb"[\r\n]", b"?", escaped) + b"\n"
