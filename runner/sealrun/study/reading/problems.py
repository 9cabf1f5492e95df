"""A fault in a file that the user wrote, and the one way in which faults are shown."""

import difflib
import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from sealrun.errors import InputError

MAX_SHOWN = 100


class Problem(NamedTuple):
    """A fault at one line of a file. Its message names the fix."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class ProblemsError(InputError):
    """Every problem that was found, one to a line, by file and then by line."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        # An alias or an inherited key meets the same fault several times.
        unique = list(dict.fromkeys(problems))
        files = list(dict.fromkeys(problem.file for problem in unique))
        self.problems = sorted(unique, key=lambda problem: (files.index(problem.file), problem.line))
        lines = [str(problem) for problem in self.problems[:MAX_SHOWN]]
        if len(unique) > MAX_SHOWN:
            lines.append(f"And {len(unique) - MAX_SHOWN} more problems.")
        super().__init__("\n".join(lines))


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that is most like `word`, ignoring case. None if none is close."""
    folded = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word[:200].lower(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The likely fix for a word that had to be one of `choices`."""
    names = list(choices)
    if fix := accent_mismatch(word, names):
        return fix
    if match := nearest(word, names):
        return f"Did you mean `{match}`?"
    return otherwise or f"Use one of: {', '.join(names[:30])}."


def accent_mismatch(word: str, choices: Iterable[str]) -> str | None:
    """The fix, if a choice looks the same as `word`. macOS often saves an accent apart from its letter."""
    composed = unicodedata.normalize("NFC", word)
    for choice in choices:
        if choice != word and unicodedata.normalize("NFC", choice) == composed:
            return f"One that looks the same has its accents encoded otherwise: {choice!a}. Copy that name."
    return None


def looks_like_key(text: str) -> bool:
    """Whether a text may be a pasted API key, which no message may show."""
    unbroken = re.findall(r"[A-Za-z0-9]{20,}", text)
    return bool(re.search(r"\bsk-[\w-]{12}", text)) or any(re.search(r"\d", run) for run in unbroken)


def shown(text: str) -> str:
    """The user's own text, fit for a message: one short line, and never a pasted key."""
    text = text[:200]
    if looks_like_key(text):
        return "(not shown, as it looks like a key)"
    printable = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return f"`{printable}`" if len(printable) <= 80 else f"`{printable[:77]}...`"


_CREATE = "Create it, or give its path relative to the study's folder."


def path_fix(folder: Path, written: str, otherwise: str = _CREATE) -> str:
    """The likely fix for a path that does not exist under `folder`."""
    if "\\" in written:
        return "Write paths with forward slashes."
    if written.startswith(("~", "$")):
        return "Neither ~ nor variables are expanded, so write the path relative to the study's folder."
    try:
        os.fsencode(written)
    except UnicodeEncodeError:
        return f"This locale reads file names as {sys.getfilesystemencoding()}. Set PYTHONUTF8=1."
    path = PurePosixPath(written)
    found = next((step for step in path.parents if os.path.isdir(folder / step)), path)
    rest = path.relative_to(found).parts
    try:
        names = set(os.listdir(folder / found)) - set(rest[:1])
    except OSError:
        names = set()
    # Only the first step that is missing can be compared with what is there.
    return suggest(str(found.joinpath(*rest[:1])), sorted(str(found / name) for name in names), otherwise)
