"""Puts a report on the disk, so that each file appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sealrun.errors import InputError


def check_target(target: Path, is_folder: bool, evidence: Path | None) -> None:
    """Check that a report can be written to `target`, and raise InputError if not.

    `evidence` is the store or export that is being read, which a report must not change.
    """
    real = _real(target)
    if evidence and real.is_relative_to(_real(evidence)):
        raise InputError(f"Writing {target} would change the evidence in {evidence}. Name a path outside it.")
    if os.path.exists(target) and os.path.isdir(target) != is_folder:
        found, wanted = ("not a folder", "folder") if is_folder else ("a folder", "file")
        raise InputError(f"{target} is {found}, and this format is a {wanted}. Name a {wanted} with -o.")
    if os.path.exists(target) and not is_folder and not os.path.isfile(target):
        raise InputError(f"{target} is a device or a pipe. Name a file, or use `-o -` for stdout.")
    parent = next((each for each in real.parents if os.path.lexists(each)), real)
    if not os.path.isdir(parent):
        raise InputError(f"Cannot write {target}, because {parent} is not a folder. Name another path.")


def save_file(target: Path, data: bytes) -> None:
    real = _real(target)
    with _scratch(real.parent) as scratch:
        (scratch / "report").write_bytes(data)
        _replace(scratch / "report", real)


def save_folder(target: Path, files: Iterable[tuple[str, bytes]]) -> dict[str, int]:
    """Returns the sizes by name. Nothing is replaced until all are made, and other files stay."""
    real, sizes = _real(target), {}
    exists = real.is_dir()
    # Within the folder if there is one: it may be a mount, or the only place that can be written.
    with _scratch(real if exists else real.parent) as scratch:
        made = scratch / "report"
        made.mkdir()
        for name, data in files:
            if (real / name).is_dir():
                raise InputError(f"{target / name} is a folder. Move it away, or name another folder.")
            sizes[name] = (made / name).write_bytes(data)
        if exists:
            for name in sizes:
                _replace(made / name, real / name)
        elif sizes:
            made.rename(real)
    return sizes


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _replace(made: Path, target: Path) -> None:
    # A report holds what agents saw, so one that was made private stays private.
    if target.is_file():
        shutil.copymode(target, made)
    made.replace(target)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".sealrun-report-") as scratch:
        yield Path(scratch)
