"""Looks through a folder that a manifest names, and decides what must be left out of it."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from sealrun.base import bundled
from sealrun.errors import InputError
from sealrun.study.inputs.references import Reference, builds, references
from sealrun.study.manifest.root import Manifest

STORE_MARKER = "sealrun-store"
# Lies beside the manifest, for editors. It is no input, since each version of sealrun writes its own.
SCHEMA_FILE = "study.schema.json"
_HISTORY = (".git", ".hg", ".jj", ".svn")
_NOT_SECRET = ("dockerfile", "context", "prepare")

# Device and inode. Unlike a path, it is the same through a link and in any letter case.
_Identity = tuple[int, int]


@dataclass
class FolderScan:
    """What one of a study's folders holds, and what is left out. Paths are absolute, under `root`."""

    root: Path
    # With what each one is, or None if it is not worth a mention.
    left_out: dict[Path, str | None] = field(default_factory=dict)
    paths: list[Path] = field(default_factory=list)
    templates: list[Path] = field(default_factory=list)
    kept_histories: list[Path] = field(default_factory=list)
    outward_links: list[Path] = field(default_factory=list)


def real(path: Path) -> Path:
    """The path with its links resolved. Path.resolve raises on a loop of links in some Python versions."""
    return Path(os.path.realpath(path))


def within(path: Path, folder: Path) -> bool:
    """Whether `path` is `folder` or lies under it."""
    target, path = _identity(real(folder)), real(path)
    return target is not None and any(_identity(step) == target for step in (path, *path.parents))


def _identity(path: Path) -> _Identity | None:
    try:
        status = path.lstat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


class FolderScanner:
    """Scans a study's folders, and leaves out what no actor may see, such as hidden files."""

    def __init__(
        self,
        manifest_path: Path,
        manifest: Manifest,
        protected: Collection[Path] = (),
        lists: Collection[str] = (),
    ) -> None:
        self._folder, self._manifest = manifest_path.parent, manifest
        self._own = [manifest_path, *(self._folder / name for name in (SCHEMA_FILE, *lists))]
        self._protected = [real(path) for path in protected]
        # pip compiles the Python files of the studies that ship in the wheel.
        self._installed = within(self._folder, bundled.folder("manifests"))
        self._always: dict[_Identity, str | None] = {}
        self._hidden: dict[_Identity, str | None] = {}
        self._layers: dict[_Identity, str | None] = {}
        self._prompts: dict[_Identity, str | None] = {}
        self._done: dict[tuple[str, bool], FolderScan] = {}
        _note(self._always, manifest_path, "the manifest")
        _note(self._always, self._folder / SCHEMA_FILE, "the manifest's schema")
        for name in lists:
            _note(self._always, self._folder / name, "the list of tasks")
        for path in protected:
            _note(self._always, path, None)
        for ref in builds(manifest):
            _note(self._always, self._folder / ref.path, "a CLI's build")
        for ref in (ref for ref in references(manifest) if not ref.git):
            # A repository may well hold its own Dockerfile.
            if ref.role in _NOT_SECRET:
                continue
            table, label = {
                "script": (self._always, "a provider's script"),
                "hidden": (self._hidden, "a check's hidden files"),
                "prompt": (self._prompts, "a prompt"),
                "template": (self._prompts, "a prompt"),
                "history": (self._hidden, "a task's history"),
                "sections": (self._layers, "the file whose sections are factors"),
            }.get(ref.role, (self._layers, f"the {ref.role}'s own files"))
            _note(table, self._folder / ref.path, label)

    def scan(self, ref: Reference) -> FolderScan:
        key = (ref.path, ref.role == "hidden")
        if key not in self._done:
            root = real(self._folder / ref.path)
            self._refuse_protected(ref, root)
            self._done[key] = self._walk(root, self._barred(ref, root))
        return self._done[key]

    def barred_from_git(self, ref: Reference) -> dict[str, str]:
        """By path in the repository, since what was committed is not the file that the disk holds now."""
        root, study = real(self._folder / ref.location), real(self._folder)
        self._refuse_protected(ref, root)
        labels = {**(self._prompts if within(study, root) else {}), **self._layers, **self._hidden}
        labels |= self._always
        refs = (*references(self._manifest), *builds(self._manifest))
        # A repository's own Dockerfile is part of the repository.
        named = [other.path for other in refs if not other.git and other.role not in _NOT_SECRET]
        found = dict.fromkeys(self._protected, "sealrun's own files")
        for path in (*self._own, *(self._folder / name for name in named)):
            if (identity := _identity(real(path))) and (label := labels.get(identity)):
                found |= {real(path): label, real(path.parent) / path.name: label}
        found[study] = "the study's folder"
        return {str(path.relative_to(root)): label for path, label in found.items() if root in path.parents}

    def _refuse_protected(self, ref: Reference, root: Path) -> None:
        inside = any(
            root == path or (within(root, path) and not within(self._folder, path))
            for path in self._protected
        )
        if inside or os.path.isfile(root / STORE_MARKER):
            raise InputError(
                f"`{ref.path}` is part of sealrun's store, cache or scratch folder, which no container may "
                "see. Keep them in separate folders."
            )

    def _barred(self, ref: Reference, root: Path) -> dict[_Identity, str | None]:
        if ref.role == "hidden":
            return self._always
        holds_study = within(self._folder, root)
        # One arm's folder may hold another's on purpose. In the folder that all arms share, it is a leak.
        layers = self._layers if holds_study or ref.path == self._manifest.files else {}
        return {**(self._prompts if holds_study else {}), **layers, **self._hidden, **self._always}

    def _walk(self, root: Path, barred: dict[_Identity, str | None]) -> FolderScan:
        scan = FolderScan(root)
        listings: dict[Path, list[Path]] = {}
        histories: list[Path] = []
        pending = [root]
        while pending:
            folder = pending.pop()
            entries = _entries(folder)
            listings[folder] = [Path(entry.path) for entry in entries]
            for entry, path in zip(entries, listings[folder], strict=True):
                is_folder = entry.is_dir(follow_symlinks=False)
                if (identity := _identity(path)) in barred and real(path) != root:
                    scan.left_out[path] = barred[identity]
                elif is_folder and self._is_generated(path):
                    scan.left_out[path] = None
                elif entry.name in _HISTORY:
                    histories.append(path)
                elif is_folder:
                    pending.append(path)
                elif entry.is_symlink() and not real(path).is_relative_to(root):
                    scan.outward_links.append(path)
                elif entry.is_file(follow_symlinks=False) and path.suffix == ".j2":
                    scan.templates.append(path)
        _sort_histories(scan, histories)
        self._drop_holders(scan, listings)
        scan.paths = [path for paths in listings.values() for path in paths if path not in scan.left_out]
        return scan

    def _is_generated(self, folder: Path) -> bool:
        return (self._installed and folder.name == "__pycache__") or os.path.isfile(folder / STORE_MARKER)

    def _drop_holders(self, scan: FolderScan, listings: dict[Path, list[Path]]) -> None:
        """A folder that only holds what is left out would name an arm, or appear after the first run."""
        awaiting = {parent for path in self._protected for parent in path.parents}
        for folder, children in reversed(listings.items()):
            emptied = all(child in scan.left_out for child in children)
            if folder != scan.root and emptied and (children or folder in awaiting):
                scan.left_out[folder] = None


def _note(table: dict[_Identity, str | None], path: Path, label: str | None) -> None:
    """Bars both a link and what it leads to."""
    if _identity(path) is not None:
        for identity in (_identity(path), _identity(real(path))):
            if identity is not None:
                table.setdefault(identity, label)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}. Fix or remove it.") from None


def _sort_histories(scan: FolderScan, histories: list[Path]) -> None:
    secrets = [path for path, label in scan.left_out.items() if label]
    for path in histories:
        if any(secret.is_relative_to(path.parent) for secret in secrets):
            scan.left_out[path] = "its history could give back what is left out"
        else:
            scan.kept_histories.append(path)
