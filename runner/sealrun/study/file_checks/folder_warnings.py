"""Tells the author where a folder, as the actor gets it, is not what they may expect."""

from pathlib import Path

from sealrun.base.wording import first_few
from sealrun.study.inputs.folder_scan import FolderScan
from sealrun.study.inputs.git_files import Listing, lfs_pointers
from sealrun.study.inputs.references import Reference
from sealrun.study.reading.document import Document
from sealrun.study.reading.problems import shown


def _some(names: list[str]) -> str:
    return first_few(names, 8)


def warn_of_git(ref: Reference, listing: Listing, document: Document) -> None:
    """Warn of what a commit's files will lack, and of what its history would show the actor."""
    name = shown(ref.location)
    if listing.left_out:
        paths = _some([f"{shown(path)} ({label})" for path, label in listing.left_out.items()])
        document.warn(ref.place, f"left out of {name}: {paths}.")
    for paths_of_kind, kind in (
        (listing.submodules, "submodules, which arrive as empty folders"),
        (lfs_pointers(listing), "Git LFS files, which arrive as pointers"),
    ):
        if paths_of_kind:
            message = f"{name} has {kind}: {_some(list(map(shown, paths_of_kind)))}."
            document.warn(ref.place, f"{message} If they are needed, add them with a task's `files`.")
    if listing.history:
        message = "with `history`, an actor can recover a removed file, and `git show` gives its arm's files."
        document.warn(ref.place, f"{message} Remove `history` unless the tasks need it.")


def warn_of_folder(ref: Reference, scan: FolderScan, document: Document) -> None:
    """Warn of what is left out of a folder, and of links and histories that stay in it."""

    def name(path: Path) -> str:
        return shown(str(path.relative_to(scan.root)))

    left_out = [f"{name(path)} ({label})" for path, label in scan.left_out.items() if label]
    histories = [text for text in left_out if "history" in text]
    if left_out:
        listing = _some([*histories, *(text for text in left_out if text not in histories)])
        document.warn(ref.place, f"left out of {shown(ref.path)}: {listing}.")
    if scan.outward_links:
        links = _some([name(path) for path in scan.outward_links])
        message = f"links in {shown(ref.path)} lead out of it, and are not followed: {links}."
        document.warn(ref.place, f"{message} Copy those files in if they are needed.")
    if scan.kept_histories and ref.role != "hidden":
        kept = _some([name(path) for path in scan.kept_histories])
        message = f"the actor can read every branch and commit in {kept} of {shown(ref.path)}."
        document.warn(ref.place, f"{message} Make sure that none holds a solution.")
