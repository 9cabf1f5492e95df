"""Keeps a check's hidden files from the code that it tests, and notices if they changed all the same."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sealrun.base.records import Digest
from sealrun.runtime.cache import file_digest
from sealrun.store.objects.interface import MIB, ObjectReader
from sealrun.store.snapshots import trees
from sealrun.study.manifest.tasks.task import Check

# Each is a mount of its own.
_MOST_PROTECTED = 200
_CODE = re.compile(r"\.(?:py|sh|bash|bats|[cm]?[jt]sx?|go|rs|rb|java|kt|c|cc|cpp|h|cs|php|pl|lua|R|swift)\Z")
_MOVES_FILES = re.compile(
    r"\b(?:chmod|chown|mv|rm|dos2unix|sed +-i|git +(?:apply|checkout|clean|reset|stash))\b"
)
_EDITS_FILES = re.compile(r"\b(?:mv|dos2unix|sed +-i)\b.*")
_EXPECTED = re.compile(r"(?i)expect|golden|snap|answer|reference|baseline")
_LOADED = ("conftest.py", "sitecustomize.py", "pytest.py", "pytest.ini")
_RECIPES = {"make": "Makefile", "npm": "package.json", "yarn": "package.json", "pnpm": "package.json"}


class HiddenFiles:
    """The hidden files of one check, in its copy of the workspace."""

    def __init__(self, objects: ObjectReader, hidden: list[Digest], check: Check, given: Digest) -> None:
        """`given` is the workspace without the actor's work, which must have no say in this."""
        walked = (pair for snapshot in hidden for pair in trees.walk(objects, snapshot))
        self.files = {path: entry for path, entry in walked if entry.kind == "file"}
        self._guarded = {} if check.writable else self.files
        scripts = (entry for path, entry in self.files.items() if _is_shell(path, entry))
        own = "\n".join([" ".join(check.run or ()), *(_text(objects, entry) for entry in scripts)])
        called = _called_by(own, objects, given) if self._guarded else ""
        # A read-only file would break a check that moves its own, or changes their modes.
        self._moves_them = bool(_MOVES_FILES.search(own) or _MOVES_FILES.search(called))
        self._edits = "\n".join(_EDITS_FILES.findall(own))
        self._objects, self._own = objects, own

    @property
    def protected(self) -> tuple[str, ...]:
        """The paths to mount read-only: code, but no data, which a test may mean to change."""
        code = [path for path, e in self._guarded.items() if _is_code(path, e) and path.isprintable()]
        return () if self._moves_them else tuple(code[:_MOST_PROTECTED])

    def count_changed(self, workspace: Path) -> int:
        """How many files of code or of expected output no longer hold what they did, after the check."""
        found = ((regular_file(workspace, path), self._guarded[path]) for path in self._watched())
        return sum(file_digest(file) != e.digest if file else not self._moves_them for file, e in found)

    def count_among(self, changed: Mapping[str, bool], added: Iterable[str]) -> int:
        """The same, from the files that were written to, each with whether it is still there.

        Of the files that were `added` beside them, those count that a test runner would load by itself.
        """
        names = (Path(path).name for path in (added if self._guarded else ()))
        planted = sum(name in _LOADED and not self.mention(name) for name in names)
        return planted + sum(changed[p] or not self._moves_them for p in self._watched() if p in changed)

    def count_named(self, programs: Iterable[str]) -> int:
        """How many of these programs the check's command or one of its shell scripts names."""
        return len(set(re.findall(r"[\w.+-]+", self._own)).intersection(programs))

    def mention(self, word: str) -> bool:
        """Whether the check's command or one of its files has this word."""
        return word in self._own or any(word in _text(self._objects, each) for each in self.files.values())

    def _watched(self) -> Iterator[str]:
        for path, entry in self._guarded.items():
            if (_is_code(path, entry) or _EXPECTED.search(path)) and Path(path).name not in self._edits:
                yield path


def _called_by(commands: str, objects: ObjectReader, workspace: Digest) -> str:
    """The workspace's own scripts and recipes that these commands run."""
    words = {os.path.normpath(word) for word in re.findall(r"[\w./-]+", commands)}
    names = {word for word in words if not word.startswith(("/", ".."))} - {"."}
    recipes = {_RECIPES[word] for word in words & _RECIPES.keys()}
    found = ((path, trees.find(objects, workspace, path)) for path in names | recipes)
    return "\n".join(_text(objects, e) for path, e in found if e and (path in recipes or _is_shell(path, e)))


def _text(objects: ObjectReader, entry: trees.Entry) -> str:
    is_text = entry.kind == "file" and entry.size <= MIB
    return objects.read(entry.digest).decode(errors="replace") if is_text and entry.digest else ""


def regular_file(folder: Path, path: str) -> Path | None:
    """The readable file at a path that a container has written to, unless a link leads out of the folder."""
    real = Path(os.path.realpath(folder / path))
    is_inside = real.is_relative_to(os.path.realpath(folder))
    return real if is_inside and os.path.isfile(real) and os.access(real, os.R_OK) else None


def _is_code(path: str, entry: trees.Entry) -> bool:
    return bool(_CODE.search(path) or entry.mode & 0o100)


def _is_shell(path: str, entry: trees.Entry) -> bool:
    return path.endswith((".sh", ".bash")) or (bool(entry.mode & 0o100) and not _CODE.search(path))
