"""Reads the text files that people save, in the encodings that their editors use."""

import json
import re
from pathlib import Path

from sealrun.errors import InputError
from sealrun.study.reading.problems import Problem, ProblemsError

MAX_TEXT_BYTES = 8 << 20


def read_start(path: Path) -> bytes:
    """A file's bytes, cut one byte past MAX_TEXT_BYTES so that a caller can tell it is too large.

    Raises InputError if it cannot be read.
    """
    try:
        with path.open("rb") as file:
            return file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def decode_text(data: bytes, filename: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and drop any byte-order mark.

    Raises ProblemsError if the file is too large, or a line is not valid text.
    """
    if len(data) > MAX_TEXT_BYTES:
        message = f"the file is over the limit of {MAX_TEXT_BYTES >> 20} MiB. Put long texts in other files."
        raise ProblemsError([Problem(filename, 1, message)])
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        message = f"this line is not valid {encoding.removesuffix('-sig').upper()} text."
        raise ProblemsError([Problem(filename, line, f"{message} Save the file as UTF-8.")]) from None


def decode_lines(data: bytes, filename: str) -> str:
    """As `decode_text`, with every line ending in LF.

    CR CR LF is one ending: it is what a CRLF file becomes when it is converted a second time.
    """
    return re.sub(r"\r\r\n|\r\n?", "\n", decode_text(data, filename))


def is_utf8(data: bytes) -> bool:
    """Whether the bytes are UTF-8 text.

    A zero byte counts against it, since UTF-16 with no mark may have no other sign.
    """
    return b"\0" not in data and data.decode(errors="replace").encode() == data
