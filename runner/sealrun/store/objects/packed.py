"""The objects in the packs on some shelves of a store, and batches that add to them."""

import io
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from sealrun.base.records import Digest, digest_of
from sealrun.base.wording import first_few
from sealrun.errors import EvidenceError, ObjectError
from sealrun.store.backends.interface import Backend, checked_prefix
from sealrun.store.objects.interface import MIB, READ_LIMIT, ObjectReader, ObjectWriter, chunks_of, over_limit
from sealrun.store.objects.pack_format import MAX_ENTRIES, SMALL, read_index
from sealrun.store.objects.pack_reader import Blocks, Pack, Recent, StoredPack
from sealrun.store.objects.pack_writer import SUFFIX, OpenPack

ROLL_OVER_BYTES = 1024 * MIB
_NAMED_PROBLEMS = 3

_Copy = tuple[Pack, int]


def _some(problems: dict[str, str]) -> str:
    return first_few([f"{key}: {reason}" for key, reason in sorted(problems.items())], _NAMED_PROBLEMS, "; ")


class PackedObjects(ObjectReader):
    """The objects in a store's packs. Safe for many threads.

    A shelf is a key prefix that holds packs. This reads from all `shelves`, and writes to the first.
    """

    def __init__(self, backend: Backend, shelves: Sequence[str]) -> None:
        self._backend = backend
        self._shelves = [checked_prefix(shelf) for shelf in shelves]
        self._recent, self._blocks = Recent(), Blocks(backend)
        self._lock = threading.RLock()
        self._listed = False
        self._opened: set[str] = set()
        self._unreadable: dict[str, str] = {}
        # Nearly every object has one copy, and a list for each would cost memory.
        self._first: dict[Digest, _Copy] = {}
        self._further: dict[Digest, list[_Copy]] = {}

    @contextmanager
    def batch(self, again: bool = False) -> Iterator[ObjectWriter]:
        """Objects that are durable when the block ends. `again` adds copies of stored ones, for a repair."""
        if not self._listed:
            self.refresh()
        batch = _Batch(self, again)
        try:
            yield batch
            batch.store()
        finally:
            batch.discard()

    def refresh(self) -> None:
        """Open the packs that have appeared since the shelves were last listed."""
        with self._lock:
            unreadable = {}
            for key in chain.from_iterable(self._backend.keys(shelf) for shelf in self._shelves):
                if key in self._opened or not key.endswith(SUFFIX):
                    continue
                try:
                    index = read_index(self._backend, key)
                    self._admit(StoredPack(self._blocks, key, index, self._recent), index.digests())
                except EvidenceError as error:
                    unreadable[key] = str(error)
            self._unreadable, self._listed = unreadable, True

    def forget(self) -> None:
        """Have the next reads go to the back end, since the store may have been damaged or restored."""
        self._blocks.forget()
        self._recent.forget()

    def _admit(self, pack: Pack, digests: Iterable[Digest]) -> None:
        with self._lock:
            if pack.key in self._opened:
                return
            for number, digest in enumerate(digests):
                copy = pack, number
                if self._first.setdefault(digest, copy) is not copy:
                    self._further.setdefault(digest, []).append(copy)
            self._opened.add(pack.key)

    def missing(self, digests: Iterable[Digest]) -> list[Digest]:
        """The digests that are in no pack. It lists the store once, where `has` does for each miss."""
        self.refresh()
        return [digest for digest in digests if digest not in self._first]

    def has(self, digest: Digest) -> bool:
        if digest not in self._first:
            self.refresh()
        return digest in self._first

    def size(self, digest: Digest) -> int:
        """As the index declares it. Only a read proves it."""
        sizes = set()
        for pack, number in self._copies(digest) if self.has(digest) else []:
            try:
                sizes.add(pack.row(number).size)
            except EvidenceError:
                continue
        return sizes.pop() if len(sizes) == 1 else sum(map(len, self.stream(digest)))

    def read(self, digest: Digest, limit: int = READ_LIMIT) -> bytes:
        problems: dict[str, str] = {}
        too_large = 0
        for pack, number in self._candidates(digest):
            try:
                if (row := pack.row(number)).size <= limit:
                    return pack.read(number, row)
                too_large = row.size
            except EvidenceError as error:
                problems[pack.key] = str(error)
        if too_large and not problems:
            raise over_limit(digest, too_large, limit)
        raise self._failure(digest, problems)

    def stream(self, digest: Digest) -> Iterator[bytes]:
        problems: dict[str, str] = {}
        for pack, number in self._candidates(digest):
            begun = False
            try:
                if (row := pack.row(number)).size <= SMALL:
                    yield pack.read(number, row)
                    return
                if self._has_another(digest, len(problems)):
                    # What has been yielded cannot be taken back, so try this copy out first.
                    for _ in pack.stream(number):
                        pass
                for chunk in pack.stream(number):
                    begun = True
                    yield chunk
                return
            except EvidenceError as error:
                problems[pack.key] = str(error)
                if begun:
                    break
        raise self._failure(digest, problems)

    def _copies(self, digest: Digest) -> list[_Copy]:
        first = self._first.get(digest)
        return [first, *self._further.get(digest, ())] if first else []

    def _candidates(self, digest: Digest) -> Iterator[_Copy]:
        """The known copies, then any that another process has added since."""
        known = self._copies(digest)
        yield from known
        self.refresh()
        yield from self._copies(digest)[len(known) :]

    def _has_another(self, digest: Digest, failed: int) -> bool:
        self.refresh()
        return len(self._copies(digest)) > failed + 1

    def _failure(self, digest: Digest, problems: dict[str, str]) -> EvidenceError:
        self.forget()
        place = f"the store at {self._backend.location}"
        if problems:
            found = f"is damaged in {place} ({_some(problems)})."
        elif unreadable := self._unreadable:
            found = f"is missing from {place}. It may be in an unreadable pack ({_some(unreadable)})."
        else:
            found = f"is missing from {place}."
        return ObjectError(digest, f"Object {digest} {found} Restore the store from a good copy.")


class _Batch(ObjectWriter):
    """Fills one pack at a time. Threads take turns."""

    def __init__(self, objects: PackedObjects, again: bool) -> None:
        self._objects, self._again = objects, again
        self._pack: OpenPack | None = None
        self._lock = threading.Lock()

    def put(self, data: bytes, like: Digest | None = None) -> Digest:
        if len(data) > SMALL:
            return self.put_file(io.BytesIO(data))
        digest = digest_of(data)
        with self._lock:
            if not self._is_stored(digest):
                self._pack_with_room().add_small(digest, data, like)
        return digest

    def put_file(self, file: Path | BinaryIO, like: Digest | None = None) -> Digest:
        chunks, head, size = chunks_of(file), [], 0
        for chunk in chunks:
            head.append(chunk)
            size += len(chunk)
            if size > SMALL:
                with self._lock:
                    return self._pack_with_room().add_large(chain(head, chunks), self._is_stored)
        return self.put(b"".join(head), like)

    def _is_stored(self, digest: Digest) -> bool:
        return self._pending(digest) is not None if self._again else self.has(digest)

    def _pending(self, digest: Digest) -> _Copy | None:
        pack = self._pack
        return (pack, pack.numbers[digest]) if pack and digest in pack.numbers else None

    def _pack_with_room(self) -> OpenPack:
        if self._pack and (self._pack.length >= ROLL_OVER_BYTES or len(self._pack.numbers) >= MAX_ENTRIES):
            self.store()
        if self._pack is None:
            objects = self._objects
            self._pack = OpenPack(objects._backend, objects._shelves[0], objects._recent)
        return self._pack

    def store(self) -> None:
        if self._pack and self._pack.numbers:
            self._objects._admit(self._pack.store(self._objects._blocks), self._pack.numbers)
        self.discard()

    def discard(self) -> None:
        pack, self._pack = self._pack, None
        if pack:
            pack.close()

    def has(self, digest: Digest) -> bool:
        # No new listing: a writer meets many misses, and the worst that one costs is a second copy.
        return digest in self._objects._first or self._pending(digest) is not None

    def size(self, digest: Digest) -> int:
        copy = self._pending(digest)
        return copy[0].row(copy[1]).size if copy else self._objects.size(digest)

    def read(self, digest: Digest, limit: int = READ_LIMIT) -> bytes:
        return super().read(digest, limit) if self._pending(digest) else self._objects.read(digest, limit)

    def stream(self, digest: Digest) -> Iterator[bytes]:
        sent = 0
        if copy := self._pending(digest):
            chunks = copy[0].stream(copy[1])
            while True:
                with self._lock:
                    if self._pack is not copy[0]:
                        break
                    chunk = next(chunks, None)
                if chunk is None:
                    return
                sent += len(chunk)
                yield chunk
        # If the pack rolled over in the middle of this read, the stored pack gives the rest.
        for chunk in self._objects.stream(digest):
            yield chunk[sent:]
            sent = max(0, sent - len(chunk))
