"""Tells the files that a build or a package manager wrote from an actor's real change."""

import posixpath

from sealrun.base.records import Digest
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots import trees
from sealrun.study.inputs.ignore_rules import IgnoreRules

# `verify` builds each packet again, so these lists belong to version 2 of the rules, and cannot change.
_ENDINGS = (".lock", "-lock.json", "-lock.yaml", ".lockb", "go.sum", ".min.js", ".min.css", ".map", ".pyc")
_FOLDERS = {
    "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv", "venv", ".tox",
    "dist", "build", "target", "coverage", ".next", ".gradle",
}  # fmt: skip


def generated_paths(objects: ObjectReader, before: Digest, after: Digest) -> list[str]:
    """The topmost changed paths that are lock files, that git ignores, or that are new folders of output.

    The rules are those that the actor was given, so it cannot hide a change by ignoring it.
    """
    rules, found = IgnoreRules(objects, before), list[str]()
    for path, old, new in trees.diff(objects, before, after):
        if found and path.startswith(f"{found[-1]}/"):
            continue
        is_folder = any(side and side.kind == "folder" for side in (old, new))
        name = posixpath.basename(path)
        is_output = old is None and name in _FOLDERS if is_folder else name.endswith(_ENDINGS)
        if is_output or rules.ignores(path, is_folder):
            found.append(path)
    return found


def in_output_folder(path: str) -> bool:
    """Whether a folder above the path has a name that is usual for output. It may hold source too."""
    return not _FOLDERS.isdisjoint(path.split("/")[:-1])
