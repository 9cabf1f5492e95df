"""Objects that matter only while a command runs: plain files in a folder, in front of a store."""

import hashlib
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sealrun.base.records import Digest, hex_of
from sealrun.store.objects.interface import READ_LIMIT, ObjectReader, ObjectWriter, chunks_of, over_limit


class LooseObjects(ObjectWriter):
    """Thread-safe. Nothing is synced, and the store behind is never written."""

    def __init__(self, folder: Path, behind: ObjectReader) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._behind = folder, behind

    def put(self, data: bytes, like: Digest | None = None) -> Digest:
        return self.put_file(io.BytesIO(data))

    def put_file(self, file: Path | BinaryIO, like: Digest | None = None) -> Digest:
        hasher = hashlib.sha256()
        with tempfile.NamedTemporaryFile(dir=self._folder, prefix="new-", delete=False) as new:
            for chunk in chunks_of(file):
                hasher.update(chunk)
                new.write(chunk)
        Path(new.name).rename(self._folder / hasher.hexdigest())
        return f"sha256:{hasher.hexdigest()}"

    def has(self, digest: Digest) -> bool:
        return self._own(digest) is not None or self._behind.has(digest)

    def size(self, digest: Digest) -> int:
        path = self._own(digest)
        return path.stat().st_size if path else self._behind.size(digest)

    def read(self, digest: Digest, limit: int = READ_LIMIT) -> bytes:
        if (path := self._own(digest)) is None:
            return self._behind.read(digest, limit)
        if (size := path.stat().st_size) > limit:
            raise over_limit(digest, size, limit)
        return path.read_bytes()

    def stream(self, digest: Digest) -> Iterator[bytes]:
        path = self._own(digest)
        return chunks_of(path) if path else self._behind.stream(digest)

    def _own(self, digest: Digest) -> Path | None:
        path = self._folder / hex_of(digest)
        return path if path.exists() else None
