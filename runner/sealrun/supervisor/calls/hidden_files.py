"""Keeps a check's hidden files from the code that it tests, and notices if they changed all the same."""

import os
import re
from pathlib import Path

from sealrun.base.records import Digest
from sealrun.runtime.cache import file_digest
from sealrun.store.objects.interface import MIB, ObjectReader
from sealrun.store.snapshots import trees
from sealrun.study.manifest.tasks import Check

# Each is a mount of its own.
_MOST_PROTECTED = 200
_CODE = re.compile(r"\.(?:py|sh|bash|bats|[cm]?[jt]sx?|go|rs|rb|java|kt|c|cc|cpp|h|cs|php|pl|lua|R|swift)\Z")
_MOVES_FILES = re.compile(
    r"\b(?:chmod|chown|mv|rm|dos2unix|sed +-i|git +(?:apply|checkout|clean|reset|stash))\b"
)


class HiddenFiles:
    """The hidden files of one check, in its copy of the workspace."""

    def __init__(self, objects: ObjectReader, snapshots: list[Digest], check: Check) -> None:
        walked = (pair for snapshot in snapshots for pair in trees.walk(objects, snapshot))
        self.files = {path: entry for path, entry in walked if entry.kind == "file"}
        scripts = (
            e.digest for path, e in self.files.items() if _is_shell(path, e) and e.size <= MIB and e.digest
        )
        commands = [*(check.run or ()), *(objects.read(each).decode(errors="replace") for each in scripts)]
        # A read-only file would break a check that moves its own, or changes their modes.
        self._moves_them = any(map(_MOVES_FILES.search, commands))

    @property
    def protected(self) -> tuple[str, ...]:
        """The paths to mount read-only: code, but no data, which a test may mean to change."""
        code = [path for path, entry in self.files.items() if _is_code(path, entry) and path.isprintable()]
        return () if self._moves_them else tuple(code[:_MOST_PROTECTED])

    def count_changed(self, workspace: Path) -> int:
        """How many of the files of code no longer hold what they did, once the check has ended."""
        found = ((regular_file(workspace, p), e) for p, e in self.files.items() if _is_code(p, e))
        return sum(file_digest(file) != e.digest if file else not self._moves_them for file, e in found)


def regular_file(folder: Path, path: str) -> Path | None:
    """The readable file at a path that a container has written to, unless a link leads out of the folder."""
    real = Path(os.path.realpath(folder / path))
    is_inside = real.is_relative_to(os.path.realpath(folder))
    return real if is_inside and os.path.isfile(real) and os.access(real, os.R_OK) else None


def _is_code(path: str, entry: trees.Entry) -> bool:
    return bool(_CODE.search(path) or entry.mode & 0o100)


def _is_shell(path: str, entry: trees.Entry) -> bool:
    return path.endswith((".sh", ".bash")) or (bool(entry.mode & 0o100) and not _CODE.search(path))
