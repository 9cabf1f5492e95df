"""Records the tar archive of one folder as a snapshot, without unpacking it."""

import tarfile
from typing import BinaryIO, cast

from sealrun.base.records import Digest
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.from_folder import SnapshotLimits
from sealrun.store.snapshots.tree_format import LINK_MODE, Entry, TooLargeError


def snapshot_of_tar(writer: ObjectWriter, archive: BinaryIO, limits: SnapshotLimits, label: str) -> Digest:
    """Store the folder in a tar archive, and return its snapshot. Raises TooLargeError past a limit.

    Every member's name starts with the folder's own. Owners and times are not kept, as in any snapshot.
    """
    entries: dict[str, Entry] = {}
    size = 0
    with tarfile.open(fileobj=archive, mode="r:", encoding="utf-8") as tar:
        for member in tar:
            if path := _inner(member.name):
                entries[path] = entry = _entry(writer, tar, member, entries)
                size += entry.size
            if len(entries) > limits.files or size > limits.bytes:
                raise TooLargeError(
                    f"{label} is past the limit of {limits.files:,} files or {limits.bytes:,} bytes."
                )
    return trees.with_entries(writer, trees.EMPTY, entries)


def _inner(name: str) -> str:
    return name.partition("/")[2]


def _entry(
    writer: ObjectWriter, tar: tarfile.TarFile, member: tarfile.TarInfo, earlier: dict[str, Entry]
) -> Entry:
    mode = member.mode & 0o7777
    if member.isdir():
        return Entry("", "folder", mode, trees.EMPTY)
    if member.issym():
        return Entry("", "link", LINK_MODE, target=member.linkname)
    if member.islnk() and _inner(member.linkname) in earlier:
        return earlier[_inner(member.linkname)]
    if member.isfile():
        return Entry("", "file", mode, writer.put_file(cast(BinaryIO, tar.extractfile(member))), member.size)
    return Entry("", "special", mode)
