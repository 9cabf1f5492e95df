"""Objects that matter only while a command runs: plain files in a folder, in front of a store."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sealrun.base.records import Digest, digest_and_size, hex_of
from sealrun.store.objects.interface import READ_LIMIT, ObjectReader, ObjectWriter, chunks_of


class LooseObjects(ObjectWriter):
    """Writes objects to a temporary folder, and reads any others from the store `behind`.

    Thread-safe. Nothing is synced, and the store behind is never written.
    """

    def __init__(self, folder: Path, behind: ObjectReader) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._behind = folder, behind

    def put(self, data: bytes, like: Digest | None = None) -> Digest:
        return self.put_file(io.BytesIO(data))

    def put_file(self, file: Path | BinaryIO, like: Digest | None = None) -> Digest:
        with tempfile.NamedTemporaryFile(dir=self._folder, prefix="new-", delete=False) as new:
            digest, _ = digest_and_size(chunks_of(file), new.write)
        Path(new.name).rename(self._folder / hex_of(digest))
        return digest

    def has(self, digest: Digest) -> bool:
        return self._own(digest) is not None or self._behind.has(digest)

    def size(self, digest: Digest) -> int:
        path = self._own(digest)
        return path.stat().st_size if path else self._behind.size(digest)

    def read(self, digest: Digest, limit: int = READ_LIMIT) -> bytes:
        return super().read(digest, limit) if self._own(digest) else self._behind.read(digest, limit)

    def stream(self, digest: Digest) -> Iterator[bytes]:
        path = self._own(digest)
        return chunks_of(path) if path else self._behind.stream(digest)

    def _own(self, digest: Digest) -> Path | None:
        path = self._folder / hex_of(digest)
        return path if path.exists() else None
