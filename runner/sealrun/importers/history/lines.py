"""Streams the JSON objects of a history's file, and names each line that is not one."""

import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from sealrun.base.json_values import Json
from sealrun.errors import InputError
from sealrun.study.reading.syntax_hints import json_cause

# A line is held several times over while it is parsed, at up to four bytes a character.
MAX_LINE = 8 << 20
MAX_NAMED = 100
_UNDECODED = re.compile("[\udc80-\udcff]")


class Faults:
    """Names the first lines that could not be read, and counts them all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.named: list[str] = []
        self.count = 0

    def add(self, line: int | None, why: str) -> None:
        self.count += 1
        if self.count <= MAX_NAMED:
            self.named.append(f"{self._path}:{line}: {why}" if line else f"{self._path}: {why}")


def numbered_objects(path: Path, faults: Faults) -> Iterator[tuple[int, Json]]:
    try:
        with path.open("rb") as raw:
            start = raw.peek(4)[:4]
            # A log that was truncated while open starts with zero bytes, which would pass for UTF-32.
            encoding = json.detect_encoding(start) if any(start) else "utf-8"
            errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
            with io.TextIOWrapper(raw, encoding, errors) as stream:
                yield from _objects(stream, faults)
    except OSError as error:
        # A mistyped name is the user's to mend. A dangling link or a failing disk is one more damaged file.
        if os.path.isdir(path) or not os.path.lexists(path):
            raise InputError(f"{path} cannot be read: {error.strerror}. Name a history's file.") from None
        faults.add(None, f"the file cannot be read to its end: {error.strerror}")


def _objects(stream: io.TextIOWrapper, faults: Faults) -> Iterator[tuple[int, Json]]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE), ""), 1):
        if len(line) == MAX_LINE and not line.endswith("\n"):
            while (rest := stream.readline(1 << 20)) and not rest.endswith("\n"):
                continue
            faults.add(number, f"the line has over {MAX_LINE:,} characters")
        elif not line.isascii() and _UNDECODED.search(line):
            faults.add(number, "the line is not UTF-8 or UTF-16. Save the file as UTF-8")
        # Files that were joined have a byte-order mark at the start of each.
        elif line := line.lstrip("\ufeff").strip():
            try:
                value = json.loads(line, strict=False)
            except (ValueError, RecursionError):
                value = None
            if isinstance(value, dict):
                yield number, value
            else:
                faults.add(number, _cause(line))


def _cause(line: str) -> str:
    if line.startswith("["):
        return "a JSON array starts here, not one object. Convert the file with: jq -c '.[]'"
    if line == "{":
        return "an object that spans lines starts here. Convert the file with: jq -c ."
    # Only its ends, since the line may be long.
    return (json_cause(line[:200] + line[200:][-200:]) or "the line is not one JSON object").rstrip(".")
