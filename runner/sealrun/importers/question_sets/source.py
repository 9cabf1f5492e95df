"""Reads a file of JSON objects one at a time, so that its size does not matter."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson

from sealrun.errors import InputError

_START_BYTES = 4096


def objects_in(path: Path) -> Iterator[Any]:
    """The items of a JSON array, or the lines of a JSON Lines file. Raises InputError if it is neither."""
    count = 0
    try:
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
            encoding = json.detect_encoding(start)
            opening = start.decode(encoding, "ignore").lstrip()
            if opening.startswith("version https://git-lfs"):
                raise InputError(f"{path} is a pointer of Git LFS, and not the data. Run `git lfs pull`.")
            file.seek(0)
            # With `read` alone, since ijson would otherwise find the file's own `readinto`.
            text = SimpleNamespace(read=codecs.EncodedFile(file, "utf-8", encoding).read)
            for item in ijson.items(
                text, "item" * opening.startswith("["), multiple_values=True, use_float=True
            ):
                count += 1
                yield item
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name the benchmark's JSON file."
        ) from None
    except (ijson.JSONError, UnicodeError) as error:
        reason = str(error).partition("\n")[0].strip()[:200]
        raise InputError(
            f"{path} is not valid JSON after its first {count:,} entries ({reason}). If it was cut short, "
            "download it again."
        ) from None


def field(entry: object, key: str, *kinds: type) -> Any:
    """Raises InputError unless the entry has this key, with a value of one of these types."""
    value = entry.get(key) if isinstance(entry, dict) else None
    if type(value) not in kinds or (isinstance(value, str) and not value.strip()):
        raise InputError(f"its `{key}` is missing, or is not of the type that the benchmark gives it.")
    return value
