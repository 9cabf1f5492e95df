"""Says why a path that a manifest gives leads nowhere."""

import os
import sys
from pathlib import Path, PurePosixPath

from sealrun.study.reading.problems import suggest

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
