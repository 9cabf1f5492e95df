"""This installation of sealrun: its version, its source hash and the folders that ship with it."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from sealrun.base.records import Digest, Record

_PACKAGE = Path(__file__).parents[1]


class Build(Record):
    """Which sealrun wrote a record: its version, and a hash of its source files."""

    version: str
    source: Digest


def folder(name: Literal["images", "manifests", "artifacts"]) -> Path:
    """A folder that ships with sealrun: from the checkout if this is one, else from the wheel."""
    in_wheel = _PACKAGE / "_bundled" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1] / name


def reference_bundle() -> Path:
    """An export of one block of the demo's study."""
    return folder("artifacts") / "reference" / "format-1.zip"


@cache
def this_build() -> Build:
    """The Build of the running sealrun.

    The source hash is the same for a checkout and for the wheel built from it.
    """
    package = (path for path in _PACKAGE.rglob("*.py") if "_bundled" not in path.relative_to(_PACKAGE).parts)
    files = {f"sealrun/{path.relative_to(_PACKAGE)}": path for path in package}
    images = folder("images")
    for path in images.rglob("*"):
        if path.is_file() and path.suffix != ".pyc":
            files[f"images/{path.relative_to(images)}"] = path
    listing = "".join(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {name}\n" for name, path in sorted(files.items())
    )
    return Build(version=version("sealrun"), source="sha256:" + hashlib.sha256(listing.encode()).hexdigest())
