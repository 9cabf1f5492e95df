"""Reads the files that evals name, and none outside the folder that they came in."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import JsonValue

from sealrun.errors import InputError
from sealrun.study.file_checks.cli_files import SKILL_EVALS, SKILL_FILE
from sealrun.study.inputs.folder_scan import real
from sealrun.study.reading.problems import ProblemsError, shown
from sealrun.study.reading.scalars import read_free
from sealrun.study.reading.text import decode_lines, read_start
from sealrun.study.reading.yaml_tree import Node, read_tree

_LITTER = (".git", "__pycache__", ".DS_Store", "__MACOSX")
_FRONT_MATTER = re.compile(r"\s*?^---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


class Source:
    """A skill's, a plug-in's or a promptfoo file's folder. Each method raises InputError with the cause."""

    def __init__(self, root: Path) -> None:
        self.root = real(root)
        # The files that hold expected answers, which no workspace may get.
        self.answers: set[Path] = set()

    def label(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def inside(self, path: Path) -> Path:
        """The path with its links followed."""
        if "\0" in str(path) or not real(path).is_relative_to(self.root):
            raise InputError(
                f"{shown(self.label(path))} leads outside {self.root}. Copy it into that folder."
            )
        return real(path)

    def find(self, written: str, *starts: Path) -> Path:
        """What a path names, from the first of `starts` that has it."""
        for start in starts:
            if os.path.exists(path := start / written.replace("\\", "/")):
                return self.inside(path)
        raise InputError(f"{shown(written)} does not exist in {starts[0]}. Add it, or correct the path.")

    def data(self, path: Path) -> bytes:
        if not self.inside(path).is_file():
            raise InputError(f"{shown(self.label(path))} is not a file. Name one.")
        return read_start(path)

    def text(self, path: Path) -> str:
        return decode_lines(self.data(path), self.label(path))

    def tree(self, path: Path) -> Node:
        """A YAML or JSON file of evals."""
        self.answers.add(self.inside(path))
        return sound_tree(self.data(path), self.label(path))

    def value(self, path: Path) -> JsonValue:
        return read_free(self.tree(path))

    def front_matter(self, path: Path) -> tuple[JsonValue, str]:
        """The keys at the top of a Markdown file, and the text after them."""
        text = self.text(path)
        if not (found := _FRONT_MATTER.match(text)):
            if re.match(r"\s*---[ \t]*\n", text):
                raise InputError(f"{self.label(path)}:1: the front matter never ends. Close it with `---`.")
            return {}, text
        if not re.search(r"(?m)^\s*[^#\s]", found[1]):
            return {}, text[found.end() :]
        keys = "\n" * text.count("\n", 0, found.start(1)) + found[1]
        return read_free(sound_tree(keys.encode(), self.label(path))), text[found.end() :]

    def files_under(self, folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
        """Each file with its path from `folder`. The evals of a skill in there are left out."""
        here = self.inside(folder)
        if here in above:
            raise InputError(f"the link {shown(self.label(folder))} leads to a folder above it. Remove it.")
        for entry in sorted(here.iterdir()):
            if entry.name in _LITTER or (entry.name == SKILL_EVALS and (here / SKILL_FILE).exists()):
                continue
            if entry.is_dir():
                inner = self.files_under(entry, (*above, here))
                yield from ((f"{entry.name}/{name}", path) for name, path in inner)
            elif self.inside(entry).is_file():
                yield entry.name, real(entry)


def sound_tree(data: bytes, filename: str) -> Node:
    """Parse YAML or JSON, within the limits on nesting and aliases. Raises ProblemsError at any fault."""
    node, problems = read_tree(data, filename)
    if problems:
        raise ProblemsError(problems)
    return node
