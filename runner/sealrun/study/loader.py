"""Finds a study, and checks all of it that needs no engine."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from sealrun.errors import InputError
from sealrun.study.factors.arms import with_arms
from sealrun.study.factors.expansion import with_sections
from sealrun.study.factors.sources import OnDisk
from sealrun.study.file_checks.named_files import check_files
from sealrun.study.inputs.folder_scan import real
from sealrun.study.inputs.references import references
from sealrun.study.manifest.root import Manifest, check_rules
from sealrun.study.reading.document import Document
from sealrun.study.reading.problems import ProblemsError, shown, suggest
from sealrun.study.reading.task_lists import on_disk, parse_manifest
from sealrun.study.reading.text import read_start

MANIFEST_NAMES = ("study.yaml", "study.yml")


@dataclass(frozen=True)
class Study:
    """A study that has been read from its folder and has passed every check."""

    folder: Path
    path: Path
    source: bytes
    manifest: Manifest
    warnings: tuple[str, ...]
    # What the tasks were read from, by path. A folder's path ends in /, and gives its listing.
    lists: dict[str, bytes] = field(default_factory=dict)


def load_study(path: Path) -> Study:
    """Read and check a study, given its folder or its manifest. The InputError lists every problem."""
    path = _find_manifest(path)
    source = read_start(path)
    manifest, document, lists = parse_manifest(source, path.name, on_disk(path.parent), path.parent)
    manifest = with_sections(manifest, document, OnDisk(path.parent, manifest.files))
    manifest = with_arms(manifest, document)
    check_rules(manifest, document)
    private = _private_inputs(manifest, document, [name for name in lists if not name.endswith("/")])
    check_files(path, manifest, document, lists)
    if document.problems:
        raise ProblemsError(
            sorted(dict.fromkeys(document.problems), key=lambda problem: problem.file != path.name)
        )
    warnings = tuple(str(warning) for warning in sorted(set(document.warnings)))
    return Study(path.parent, path, source, manifest.model_copy(update={"private": private}), warnings, lists)


def _find_manifest(path: Path) -> Path:
    if os.path.isfile(path):
        # A manifest that is a link belongs to the folder that holds the link.
        return real(path.parent) / path.name
    if not os.path.isdir(path):
        fault = "is not a file or a folder" if os.path.exists(path) else "does not exist"
        raise InputError(f"{path} {fault}. Name a study's folder or its study.yaml.")
    found = [name for name in MANIFEST_NAMES if os.path.isfile(path / name)]
    if len(found) > 1:
        raise InputError(f"{path} holds both study.yaml and study.yml. Remove one, or name the one to use.")
    if not found:
        # Notepad adds .txt, and hides that it did.
        misnamed = sorted(path.glob("[Ss]tudy.y*ml.txt")) or sorted(path.glob("Study.y*ml"))
        fix = f"Rename {misnamed[0].name}." if misnamed else "Name a study's folder or its manifest."
        raise InputError(f"{path} holds no readable study.yaml. {fix}")
    return real(path) / found[0]


def _private_inputs(manifest: Manifest, document: Document, lists: list[str]) -> tuple[str, ...]:
    """Every spelling of each private input, so that `hidden/` also covers `./hidden`."""
    inputs = list(dict.fromkeys([document.filename, *lists, *(ref.path for ref in references(manifest))]))
    inputs += [arm.files for arm in manifest.arms.values() if manifest.factors and arm.files]
    private: list[str] = []
    for index, path in enumerate(manifest.private):
        spellings = [name for name in inputs if os.path.normpath(name) == os.path.normpath(path)]
        if path and not spellings:
            fix = suggest(path, inputs, "List a whole file or folder that another key names.")
            document.report(("private", index), f"{shown(path)} is not an input of the study. {fix}")
        private += spellings
    return tuple(dict.fromkeys(private))
