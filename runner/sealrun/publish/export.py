"""Writes a bundle as a BagIt folder, or as an archive of one. The same bundle gives the same bytes."""

import gzip
import os
import shutil
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from sealrun.base.records import Digest, Record, digest_and_size, hex_of
from sealrun.errors import InputError
from sealrun.evidence import exports
from sealrun.evidence.closure import attestation_keys, objects_of
from sealrun.evidence.run_evidence import Evidence
from sealrun.store.bag_files import ARCHIVES, MAX_FILES, archive_suffix, unpacked_limit

_OTHER_ARCHIVES = (".gz", ".bz2", ".xz", ".zst", ".7z", ".rar", ".tbz2", ".txz")
# Room for what an archive adds to each file: its headers.
_HEADERS = 2048


class Exported(Record):
    """What `export` wrote."""

    run: str
    bundle: Digest
    path: str
    files: int
    size: int


def export(evidence: Evidence, target: Path) -> Exported:
    """Write a sealed run as a folder or an archive, which appears whole or not at all.

    Raises InputError if the run is open, or if the target cannot be used.
    """
    run, bundle, suffix = evidence.run.id, evidence.bundle_digest, archive_suffix(target)
    if bundle is None:
        raise InputError(f"Run {run} is still open. Seal it first, with `sealrun resume {run}`.")
    require_exportable_to(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".sealrun-export-") as scratch:
        made = bag = Path(scratch, f"sealrun-{hex_of(bundle)[:12]}")
        sizes = _write_bag(evidence, bundle, bag)
        if suffix:
            made = Path(scratch, "archive")
            _write_archive(bag, sorted(sizes), made, suffix, level=6)
            # A reader would take so small an archive for a decompression bomb.
            if sum(sizes.values()) + _HEADERS * len(sizes) > unpacked_limit(made.stat().st_size):
                _write_archive(bag, sorted(sizes), made, suffix, level=0)
        require_exportable_to(target)
        made.rename(target)
    return Exported(run=run, bundle=bundle, path=str(target), files=len(sizes), size=sum(sizes.values()))


def require_exportable_to(target: Path) -> None:
    """Raise InputError if the target exists, or is a kind of archive that cannot be written."""
    if archive_suffix(target) is None and target.suffix.lower() in _OTHER_ARCHIVES:
        raise InputError(f"Cannot write a {target.suffix} archive. Use {', '.join(ARCHIVES)} or a folder.")
    if os.path.lexists(target):
        raise InputError(f"{target} exists, and an export never overwrites. Name a new path.")


def _payload(evidence: Evidence, bundle: Digest) -> Iterator[tuple[str, Iterable[bytes]]]:
    yield exports.POINTER, [f"{bundle}\n".encode()]
    for key in attestation_keys(evidence):
        yield exports.PAYLOAD + key, [evidence.backend.read(key)]
    for digest in objects_of(evidence):
        yield exports.object_file(digest), evidence.objects.stream(digest)


def _write_bag(evidence: Evidence, bundle: Digest, bag: Path) -> dict[str, int]:
    hashes: dict[str, str] = {}
    sizes: dict[str, int] = {}
    for name, chunks in _payload(evidence, bundle):
        hashes[name], sizes[name] = _write_file(bag / name, chunks)
        # A reader counts the folders and the bag's own files too.
        if len(sizes) > MAX_FILES - 1000:
            raise InputError(f"An export holds under {MAX_FILES:,} files. Use `sealrun push` for this run.")
    for name, data in exports.tag_files(bundle, hashes, sum(sizes.values())).items():
        _, sizes[name] = _write_file(bag / name, [data])
    return sizes


def _write_file(path: Path, chunks: Iterable[bytes]) -> tuple[str, int]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        digest, size = digest_and_size(chunks, file.write)
    return hex_of(digest), size


def _write_archive(bag: Path, names: list[str], path: Path, suffix: str, level: int) -> None:
    if suffix == ".zip":
        _write_zip(bag, names, path, level)
        return
    with path.open("wb") as file, ExitStack() as stack:
        packed = None if suffix == ".tar" else stack.enter_context(gzip.GzipFile("", "wb", level, file, 0))
        with tarfile.open(fileobj=packed or file, mode="w", format=tarfile.PAX_FORMAT) as archive:
            for name in names:
                member = tarfile.TarInfo(f"{bag.name}/{name}")
                member.size = (bag / name).stat().st_size
                with (bag / name).open("rb") as content:
                    archive.addfile(member, content)


def _write_zip(bag: Path, names: list[str], path: Path, level: int) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(f"{bag.name}/{name}")
            member.compress_type = zipfile.ZIP_DEFLATED if level else zipfile.ZIP_STORED
            member.external_attr = (stat.S_IFREG | 0o644) << 16
            member.file_size = (bag / name).stat().st_size
            with (bag / name).open("rb") as content, archive.open(member, "w") as inside:
                shutil.copyfileobj(content, inside)
