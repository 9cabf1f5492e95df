"""Checks that no factor's files replace another's, and that no arm gets a section that it should lack."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from sealrun.study.factors.arms import section_inputs
from sealrun.study.factors.sources import OnDisk, workspace_path
from sealrun.study.file_checks.layers import Layer
from sealrun.study.inputs.folder_scan import FolderScan
from sealrun.study.inputs.git_files import Listing, steps_to
from sealrun.study.inputs.references import WORKSPACE_ROLES, Reference
from sealrun.study.manifest.root import Manifest
from sealrun.study.reading.document import Document
from sealrun.study.reading.problems import shown


def check_factor_files(
    folder: Path, manifest: Manifest, folders: Mapping[Reference, FolderScan | Listing], document: Document
) -> None:
    """Report two factors that claim one path, and other ways to the whole of a file that is split."""
    layers = [Layer(ref, source) for ref, source in folders.items() if ref.role in WORKSPACE_ROLES]
    _check_collisions(manifest, layers, document)
    for ref in (each.ref for each in layers if each.ref.place[0] == "factors" and not each.sizes):
        document.warn(ref.place, f"{shown(ref.path)} holds no file. Put the factor's files in it.")
    source = OnDisk(folder, manifest.files)
    for of, name in {each.of: name for name, each in reversed(manifest.factors.items()) if each.of}.items():
        _check_whole_file(manifest, name, of, source.read(of) or b"", layers, document)
    if set(map(posixpath.normpath, manifest.private)) & set(
        map(posixpath.normpath, section_inputs(manifest))
    ):
        message = "the headings of a private file's sections are in the freeze, and a publication shows them."
        document.warn(("private",), f"{message} Make sure that they give nothing away.")


def _claims(manifest: Manifest, name: str, layers: Sequence[Layer]) -> Iterator[tuple[str, str]]:
    """Each path that a factor adds, removes or splits, with the file whose section it is, if any."""
    factor = manifest.factors[name]
    if factor.of:
        yield workspace_path(factor.of, manifest.files), factor.of
    yield from ((posixpath.normpath(path), "") for path in factor.remove)
    for layer in layers:
        if layer.ref.place == ("factors", name, "files"):
            yield from ((path, "") for path in layer.sizes)


def _check_collisions(manifest: Manifest, layers: Sequence[Layer], document: Document) -> None:
    claims = {name: list(_claims(manifest, name, layers)) for name in manifest.factors}
    for name, own in claims.items():
        for path in {path for path, of in own if of} & {path for path, of in own if not of}:
            message = f"the factor {shown(name)} has a section of {shown(path)}, and replaces that file too."
            document.report(("factors", name), f"{message} Keep one of the two.")
    for first, second in combinations(claims, 2):
        moves = dict(manifest.actor.relocate or {})
        for name in (first, second):
            moves |= manifest.factors[name].actor.relocate or {}
        one, other = ({_moved(path, moves): of for path, of in claims[name]} for name in (first, second))
        shared = {
            step
            for own, theirs in ((one, other), (other, one))
            for path, of in own.items()
            for step in steps_to(path)
            if step in theirs and not (of and of == theirs[step])
        }
        for path in sorted(shared)[:3]:
            document.report(
                ("factors", second),
                f"the factors {shown(first)} and {shown(second)} both change {shown(path)}, so one would "
                "undo the other. Make each a section of one file, as with `sections: AGENTS.md`, or move "
                "what they share to the study's `files`.",
            )


def _moved(path: str, moves: Mapping[str, str]) -> str:
    for old, new in ((posixpath.normpath(old), posixpath.normpath(new)) for old, new in moves.items()):
        if old in steps_to(path):
            path = new + path[len(old) :]
    return path


def _check_whole_file(
    manifest: Manifest, name: str, of: str, data: bytes, layers: Sequence[Layer], document: Document
) -> None:
    path = workspace_path(of, manifest.files)
    for layer in layers:
        ref, where = layer.ref, shown(layer.ref.location)
        if path in layer.sizes and ref.role in ("profile", "task", "arm") and ref.place[0] != "factors":
            is_later = manifest.chain and ref.place[0] == "tasks" and ref.place[1] != 0
            if is_later or ref.role == "arm":
                message = f"{where} has {shown(path)} too, which would replace the arm's sections."
                document.report(ref.place, f"{message} Take it out of there.")
            elif layer.read(path) != data:
                message = f"{where} has another {shown(path)}, which no arm gets. Each gets its sections of"
                document.warn(ref.place, f"{message} {shown(of)} in its place.")
        for copy, size in layer.sizes.items():
            if size == len(data) and (copy != path or ref.role == "home") and layer.read(copy) == data:
                document.warn(
                    ("factors", name),
                    f"{where} has a copy of {shown(path)} at {shown(copy)}, so arms may read the sections "
                    "that they should lack. Take it out, or make it a link.",
                )
