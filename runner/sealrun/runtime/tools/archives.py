"""Unpacks a CLI's build: a wheel or other zip file, a tar file, or the bare executable."""

import lzma
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from sealrun.errors import NotReadyError


class Layout(NamedTuple):
    """Where a CLI lies in its archive."""

    # The folder in the archive that is mounted, and the executable in that folder.
    folder: str
    binary: str


class _Member(NamedTuple):
    name: PurePosixPath
    mode: int
    open: Callable[[], IO[bytes] | None]


def unpack(archive: Path, name: str, usual: Layout, binary: str | None, target: Path) -> Layout:
    """Unpack the CLI into `target`, and return where it lay in the archive.

    Only plain files are written, readable by the actor's uid whatever this user's umask is.
    """
    target.mkdir()
    try:
        with _members(archive, binary or usual.binary) as members:
            layout = _layout([member.name for member in members], usual, binary)
            for member in members:
                if member.name.is_relative_to(layout.folder):
                    _write(member, target / member.name.relative_to(layout.folder))
    except (
        ValueError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError
    ) as error:  # fmt: skip
        raise NotReadyError(f"Cannot use {name} ({error}). Choose another version or `source`.") from None
    (target / layout.binary).chmod(0o755)
    for path in (target, *target.rglob("*")):
        if path.is_dir():
            path.chmod(0o755)
    return layout


@contextmanager
def _members(path: Path, bare_name: str) -> Iterator[list[_Member]]:
    with path.open("rb") as file:
        start = file.read(4)
    # By its first bytes, since an executable may have a zip file at its end.
    if start.startswith((b"\x7fELF", b"#!")):
        yield [_Member(PurePosixPath(bare_name), 0o755, lambda: path.open("rb"))]
    elif start.startswith(b"PK"):
        with zipfile.ZipFile(path) as zipped:
            yield [
                _Member(PurePosixPath(each.filename), each.external_attr >> 16, partial(zipped.open, each))
                for each in zipped.infolist()
                if not each.is_dir()
            ]
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            yield list(_tar_members(tar))
    else:
        raise ValueError("it is not a zip file, a tar file or a Linux executable")


def _tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    """A link to a file of the archive becomes a copy of it. Other links are left out."""
    files = {posixpath.normpath(each.name): each for each in tar if each.isfile()}
    for each in tar.getmembers():
        origin = (
            posixpath.join(posixpath.dirname(each.name), each.linkname) if each.issym() else each.linkname
        )
        if source := each if each.isfile() else files.get(posixpath.normpath(origin)):
            yield _Member(PurePosixPath(each.name), source.mode, partial(tar.extractfile, source))


def _layout(names: list[PurePosixPath], usual: Layout, binary: str | None) -> Layout:
    for name in names:
        if name.is_absolute() or ".." in name.parts:
            raise ValueError(f"{name} lies outside its folder")
    expected = PurePosixPath(usual.folder, usual.binary)
    if binary is not None:
        found = [name for name in names if name == PurePosixPath(binary)]
    elif expected in names:
        return usual
    else:
        found = names if len(names) == 1 else [name for name in names if name.name == expected.name]
    if len(found) != 1:
        raise ValueError(f"it has no {binary or expected}; `source.binary` names the executable's path")
    return Layout("", str(found[0]))


def _write(member: _Member, path: Path) -> None:
    if source := member.open():
        path.parent.mkdir(parents=True, exist_ok=True)
        with source, path.open("wb") as file:
            shutil.copyfileobj(source, file, 1 << 20)
        path.chmod(0o755 if member.mode & 0o111 else 0o644)
