"""The folder of a new study, which appears whole or not at all."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from sealrun.errors import InputError
from sealrun.study.manifest.schema import add_schema
from sealrun.study.manifest.values import name_from


@contextmanager
def new_study(folder: Path) -> Iterator[Path]:
    """Yields a folder to write in. Its study.yaml gets the line that points editors at the schema."""
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Name a new or empty folder.")
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(f"{folder} cannot be a folder, since {nearest} is a file. Name another.")
    with tempfile.TemporaryDirectory(dir=nearest, prefix=".new-study-") as scratch:
        draft = Path(scratch)
        yield draft
        add_schema(draft / "study.yaml")
        # Its entries are moved and not itself, since a shell may be standing in an empty target.
        folder.mkdir(parents=True, exist_ok=True)
        for entry in list(draft.iterdir()):
            entry.rename(folder / entry.name)


def free_name(wanted: str, taken: Collection[str] = (), default: str = "task") -> str:
    """The nearest valid name for a study or a task."""
    name = stem = name_from(wanted)[:90] or default
    used, number = {other.lower() for other in taken}, 1
    while name.lower() in used:
        number += 1
        name = f"{stem}-{number}"
    return name
