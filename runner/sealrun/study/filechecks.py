"""Checks the files and folders that a manifest names."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from sealrun.errors import InputError
from sealrun.study.document import Document
from sealrun.study.gitfiles import Listing, lfs_pointers, list_files, steps_to
from sealrun.study.manifest import Manifest
from sealrun.study.problems import ProblemsError, shown, suggest
from sealrun.study.references import WORKSPACE_ROLES, Reference, builds, references, rendered_for, task_key
from sealrun.study.removals import check_removals, has_removals
from sealrun.study.script import Script
from sealrun.study.survey import Survey, Surveyor, real, within
from sealrun.study.text import MAX_TEXT_BYTES, read_start
from sealrun.study.yamlfile import parse_model


def check_files(path: Path, manifest: Manifest, document: Document, lists: Collection[str]) -> None:
    folder = path.parent
    present = [ref for ref in references(manifest) if _is_present(folder, ref, document)]
    for ref in builds(manifest):
        _is_present(folder, ref, document)
    surveyor = Surveyor(path, manifest, lists=lists)
    surveys: dict[Reference, Survey] = {}
    listings: dict[str, Listing] = {}
    for ref in present:
        with _reporting(document, ref):
            if ref.git:
                if ref.path not in listings and document.sound(ref.place):
                    root = real(folder / ref.location)
                    listings[ref.path] = list_files(root, ref.git, surveyor.barred_from_git(ref))
                    _warn_of_git(ref, listings[ref.path], document)
            elif ref.role == "script":
                parse_model(read_start(folder / ref.path), ref.path, Script)
            elif ref.role == "prompt":
                _check_prompt(read_start(folder / ref.path), ref, document)
            elif ref.is_folder:
                surveys[ref] = surveyor.survey(ref)
    _check_hidden(
        surveys | {ref: Survey(listings[ref.path].root) for ref in present if ref.path in listings}, document
    )
    if has_removals(manifest):
        check_removals(manifest, _paths(surveys, listings), document)
    for ref in {(ref.path, ref.role == "hidden"): ref for ref in reversed(surveys)}.values():
        _warn(ref, surveys[ref], document)
    _check_templates(folder, manifest, set(present), surveys, document)


@contextmanager
def _reporting(document: Document, ref: Reference) -> Iterator[None]:
    try:
        yield
    except ProblemsError as error:
        document.problems.extend(error.problems)
    except InputError as error:
        document.report(ref.place, str(error))


def _is_present(folder: Path, ref: Reference, document: Document) -> bool:
    noun = "folder" if ref.is_folder else "file"
    if ref.git and ("://" in ref.location or ref.location.startswith("git@")):
        document.report(ref.place, "`git` takes no address. Clone the repository, and name its folder.")
        return False
    ref = ref._replace(path=ref.location)
    try:
        mode = (folder / ref.path).stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        fault = f"does not exist. {_path_fix(folder, ref.path)}"
    except OSError as error:
        fault = f"cannot be read: {error.strerror}. Check the path and its permissions."
    except ValueError:
        fault = "has a character that no path can hold. Remove it."
    else:
        if stat.S_ISDIR(mode) if ref.is_folder else stat.S_ISREG(mode):
            return True
        fix = "Put the file in a folder, and name that." if ref.is_folder else "Name a regular file."
        document.report(ref.place, f"{shown(ref.path)} is not a {noun}. {fix}")
        return False
    document.report(ref.place, f"the {noun} {shown(ref.path)} {fault}")
    return False


def _path_fix(folder: Path, written: str) -> str:
    if "\\" in written:
        return "Write paths with forward slashes."
    if written.startswith(("~", "$")):
        return "Neither ~ nor variables are expanded, so write the path relative to the study's folder."
    parent = PurePosixPath(written).parent
    try:
        siblings = [str(parent / name) for name in os.listdir(folder / parent)]
    except OSError:
        siblings = []
    others = [name for name in siblings if name != written]
    return suggest(written, others, "Create it, or give its path relative to the study's folder.")


def _check_prompt(data: bytes, ref: Reference, document: Document) -> None:
    if not data:
        raise InputError(f"the prompt {shown(ref.path)} is empty. Write the task in it.")
    if len(data) > MAX_TEXT_BYTES:
        limit = f"{MAX_TEXT_BYTES >> 20} MiB"
        raise InputError(f"the prompt {shown(ref.path)} is over the limit of {limit}. Put data in `files`.")
    if b"\0" in data or data.decode(errors="replace").encode() != data:
        message = f"{shown(ref.path)} is not UTF-8 text, and is sent byte for byte. Save it as UTF-8."
        document.warn(ref.place, message)


def _check_hidden(surveys: dict[Reference, Survey], document: Document) -> None:
    hidden = {survey.root: ref for ref, survey in surveys.items() if ref.role == "hidden"}
    # Lowered, to narrow the search cheaply and still leave the last word to the file system.
    by_name = {str(root).lower(): root for root in hidden}
    for ref, survey in surveys.items():
        steps = (survey.root, *survey.root.parents) if ref.role in (*WORKSPACE_ROLES, "context") else ()
        for step in steps:
            root = step if step in hidden else by_name.get(str(step).lower())
            if root is not None and within(step, root):
                check = f"{shown(hidden[root].path)} (line {document.line(hidden[root].place)})"
                message = f"{shown(ref.path)} would show the actor a check's hidden files, {check}."
                document.report(ref.place, f"{message} Give the hidden files a folder of their own.")
                break


def _paths(surveys: dict[Reference, Survey], listings: dict[str, Listing]) -> dict[str, set[str]]:
    """Every file and folder of each input."""
    paths = {key: {step for path in each.files for step in steps_to(path)} for key, each in listings.items()}
    for ref, survey in surveys.items():
        if ref.role in ("study", "profile", "task"):
            names = {str(path.relative_to(survey.root)) for path in survey.paths}
            paths[ref.path] = {name.removesuffix(".j2") for name in names} if ref.role == "profile" else names
    return paths


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _warn_of_git(ref: Reference, listing: Listing, document: Document) -> None:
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


def _warn(ref: Reference, survey: Survey, document: Document) -> None:
    def name(path: Path) -> str:
        return shown(str(path.relative_to(survey.root)))

    left_out = [f"{name(path)} ({label})" for path, label in survey.left_out.items() if label]
    histories = [text for text in left_out if "history" in text]
    if left_out:
        listing = _some([*histories, *(text for text in left_out if text not in histories)])
        document.warn(ref.place, f"left out of {shown(ref.path)}: {listing}.")
    if survey.outward_links:
        links = _some([name(path) for path in survey.outward_links])
        message = f"links in {shown(ref.path)} lead out of it, and are not followed: {links}."
        document.warn(ref.place, f"{message} Copy those files in if they are needed.")
    if survey.kept_histories and ref.role != "hidden":
        kept = _some([name(path) for path in survey.kept_histories])
        message = f"the actor can read every branch and commit in {kept} of {shown(ref.path)}."
        document.warn(ref.place, f"{message} Make sure that none holds a solution.")


def _check_templates(
    folder: Path,
    manifest: Manifest,
    present: set[Reference],
    surveys: dict[Reference, Survey],
    document: Document,
) -> None:
    for name in manifest.profiles:
        if not all(document.sound(("profiles", name, key)) for key in ("vars", "criteria")):
            continue
        for ref in rendered_for(manifest, name):
            for filename, path in _templates(folder, ref, surveys) if ref in present else ():
                # Jinja is slow to import, and most studies have no template.
                from sealrun.study.templates import render_template

                with _reporting(document, ref):
                    if ref.is_folder and os.path.lexists(path.with_suffix("")):
                        raise InputError(f"{shown(filename)} would replace {shown(path.stem)}. Remove one.")
                    rendered = render_template(
                        read_start(path), filename, manifest, name, task_key(ref, manifest)
                    )
                    if not ref.is_folder and not rendered:
                        raise InputError(f"{shown(filename)} gives profile `{name}` no prompt. Add text.")


def _templates(folder: Path, ref: Reference, surveys: dict[Reference, Survey]) -> Iterator[tuple[str, Path]]:
    if not ref.is_folder:
        yield ref.path, real(folder / ref.path)
    elif ref in surveys:
        for path in surveys[ref].templates:
            yield str(PurePosixPath(ref.path) / path.relative_to(surveys[ref].root)), path
