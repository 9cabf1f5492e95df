"""The layout of an export, which is a BagIt bag, and a read-only store over one."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NoReturn

from sealrun.base.records import Digest, hex_of
from sealrun.errors import EvidenceError, InputError, ObjectError
from sealrun.evidence.attestations.attachments import MAX_COPIED_BYTES
from sealrun.evidence.run_evidence import Evidence, read_bundle
from sealrun.store.backends.interface import Backend, MissingKeyError, StagedFile, checked_prefix, is_key
from sealrun.store.bag_files import ARCHIVES, BagFiles, archive_suffix, open_files
from sealrun.store.objects.interface import READ_LIMIT, ObjectReader, ObjectWriter
from sealrun.store.objects.packed import PackedObjects

PAYLOAD = "data/"
POINTER = "data/bundle.txt"
OBJECTS = "data/objects/"
DECLARATION = "bagit.txt"
MANIFEST = "manifest-sha256.txt"

# A folder that happens to have such a name must not stand in for what the store holds.
_NEVER_A_PATH = re.compile(r"latest|sha256:[0-9a-f]*|[0-9a-f]{64}|[0-9a-f]{12}-[0-9]+")


def object_file(digest: Digest) -> str:
    """The path of an object inside an export."""
    return OBJECTS + hex_of(digest)


def tag_files(bundle: Digest, hashes: Mapping[str, str], size: int) -> dict[str, bytes]:
    """Every file outside the payload. They follow from it, and hold no date or host."""
    tags = {
        DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        "bag-info.txt": f"External-Identifier: {bundle}\nPayload-Oxum: {size}.{len(hashes)}\n".encode(),
        MANIFEST: _manifest(hashes),
    }
    of_tags = {name: hashlib.sha256(data).hexdigest() for name, data in tags.items()}
    return tags | {"tagmanifest-sha256.txt": _manifest(of_tags)}


def _manifest(hashes: Mapping[str, str]) -> bytes:
    return "".join(f"{hashes[name]}  {name}\n" for name in sorted(hashes)).encode(errors="replace")


def names_export(ref: str) -> bool:
    """Whether a reference is meant as a path."""
    if _NEVER_A_PATH.fullmatch(ref) or not ref:
        return False
    return "/" in ref or archive_suffix(Path(ref)) is not None or _is_bag(ref)


def _is_bag(folder: str | Path) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in (DECLARATION, POINTER))


def open_export(path: Path) -> Evidence:
    """Open a folder or an archive. Raises InputError if it is no export, and EvidenceError if damaged."""
    if not (_is_bag(path) or (archive_suffix(path) and os.path.isfile(path))):
        raise InputError(
            f"There is no export at {path}. Name a folder or an archive ({', '.join(ARCHIVES)}) "
            "that `sealrun export` wrote. A store is named with --store."
        )
    return open_bag(open_files(path))


def open_bag(files: BagFiles) -> Evidence:
    """The evidence in an export's files. Raises EvidenceError if they name no bundle."""
    pointer = next(files.chunks(POINTER), b"") if POINTER in files.sizes else b""
    if not re.fullmatch(rb"sha256:[0-9a-f]{64}\n", pointer):
        raise files.refusal(f"{POINTER}, which names its bundle, is missing or damaged. Get another copy.")
    digest, backend = pointer.decode().strip(), ExportBackend(files)
    objects = _ExportObjects(backend)
    return Evidence(backend, objects, objects.read(read_bundle(objects, digest).run), digest)


def refuse_writing(location: str) -> NoReturn:
    """Raise the InputError which says that an export cannot be changed."""
    raise InputError(
        f"{location} is an export, which cannot be changed. Use this command on the run in a store."
    )


class ExportBackend(Backend):
    """A read-only store whose keys are an export's payload files."""

    survives_fork = True

    def __init__(self, files: BagFiles) -> None:
        self.files = files
        self.location = str(files.path)

    def create(self, key: str, data: bytes) -> bool:
        refuse_writing(self.location)

    def stage(self) -> StagedFile:
        refuse_writing(self.location)

    def create_from(self, key: str, staged: StagedFile) -> bool:
        refuse_writing(self.location)

    def sweep(self, remove: bool) -> list[Path]:
        return []

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        if self.size(key) > MAX_COPIED_BYTES:
            raise EvidenceError(f"{key} in {self.location} is over the limit of {MAX_COPIED_BYTES:,} bytes.")
        return b"".join(self.files.chunks(PAYLOAD + key, start))[:length]

    def read_tail(self, key: str, length: int) -> tuple[bytes, int]:
        return self.read(key, max(0, self.size(key) - length)), self.size(key)

    def size(self, key: str) -> int:
        if PAYLOAD + key not in self.files.sizes:
            raise MissingKeyError(f"The export {self.location} has no {key}.")
        return self.files.sizes[PAYLOAD + key]

    def keys(self, prefix: str) -> list[str]:
        start = PAYLOAD + checked_prefix(prefix)
        names = (name for name in self.files.sizes if name.startswith(start) and is_key(name))
        return sorted(name.removeprefix(PAYLOAD) for name in names)

    def children(self, prefix: str) -> list[str]:
        return sorted({key.removeprefix(checked_prefix(prefix)).split("/")[0] for key in self.keys(prefix)})


class _ExportObjects(PackedObjects):
    """The objects of an export, where each is a plain file and none is in a pack."""

    def __init__(self, backend: ExportBackend) -> None:
        super().__init__(backend, [])
        self._files = backend.files

    def batch(self, again: bool = False) -> AbstractContextManager[ObjectWriter]:  # type: ignore[override]
        refuse_writing(str(self._files.path))

    def missing(self, digests: Iterable[Digest]) -> list[Digest]:
        return [digest for digest in digests if not self.has(digest)]

    def has(self, digest: Digest) -> bool:
        return object_file(digest) in self._files.sizes

    def size(self, digest: Digest) -> int:
        if not self.has(digest):
            raise self._lost(digest, "missing from")
        return self._files.sizes[object_file(digest)]

    def read(self, digest: Digest, limit: int = READ_LIMIT) -> bytes:
        return ObjectReader.read(self, digest, limit)

    def stream(self, digest: Digest) -> Iterator[bytes]:
        self.size(digest)
        # One chunk is held back, so that a small damaged object gives no byte at all.
        hasher, held = hashlib.sha256(), b""
        for chunk in self._files.chunks(object_file(digest)):
            if held:
                yield held
            hasher.update(held := chunk)
        if hasher.hexdigest() != hex_of(digest):
            raise self._lost(digest, "damaged in")
        yield held

    def _lost(self, digest: Digest, how: str) -> ObjectError:
        return ObjectError(
            digest, f"Object {digest} is {how} the export {self._files.path}. Get another copy."
        )
