"""Writes out a treatment as it was at an earlier commit, with the files that it mentions."""

import os
import posixpath
from pathlib import Path

from sealrun.errors import InputError
from sealrun.importers.commits.repository import Repository
from sealrun.importers.own_repository.arms import mentions_of
from sealrun.importers.treatments import mcp
from sealrun.importers.treatments.kinds import Treatment
from sealrun.study.inputs.folder_scan import real
from sealrun.study.inputs.git_files import steps_to


def write_older(treatment: Treatment, ref: str, folder: Path) -> tuple[Path, Path | None]:
    """Write it under `folder`. Returns the copy's top, and its own path unless the commit lacks it."""
    repository = Repository.around(real(treatment.path))
    if repository is None:
        raise InputError(f"--against needs {treatment.path} to lie in a git repository, and it does not.")
    listing, top = repository.listing(ref), folder / repository.root.name
    own = real(treatment.path).relative_to(repository.root).as_posix()
    path, written, wanted = top / own, set[str](), {own}
    while wanted:
        names = [
            name
            for name in listing.files
            if name not in written and ("." in wanted or not wanted.isdisjoint(steps_to(name)))
        ]
        repository.write_files(listing, names, top)
        written.update(names)
        places = [
            (top / name).parent / os.readlink(top / name) for name in names if (top / name).is_symlink()
        ]
        places += _named_by(treatment, path) if names and path.exists() else []
        wanted = {posixpath.relpath(os.path.normpath(place), top) for place in places} - {"."}
    return top, path if path.exists() else None


def _named_by(treatment: Treatment, copy: Path) -> list[Path]:
    if treatment.kind == "MCP configuration":
        return mcp.places_of(copy)
    home = copy if copy.is_dir() else copy.parent
    return [home / mention.path for mention in mentions_of(copy)]
