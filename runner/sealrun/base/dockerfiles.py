"""Splits a Dockerfile into instructions and words, as BuildKit does."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_DIRECTIVE = re.compile(r"#\s*(syntax|escape|check)\s*=\s*(.+?)\s*", re.IGNORECASE)
_WORD = re.compile(r"""(?:<<-?[ \t]+)?(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\S)+""")
_HERE_WORD = re.compile(r"\d*<<(-?)\s*([^<]+)")
_ARITHMETIC = re.compile(r"\(\(.*?\)\)")


class Directive(NamedTuple):
    """A setting in one of a Dockerfile's first comments."""

    line: int
    value: str


class Instruction(NamedTuple):
    """One instruction, with its first and its last line. The words of the shell form keep their quotes."""

    line: int
    last_line: int
    keyword: str
    flags: list[str]
    words: list[str]
    has_here_document: bool


def instructions_of(dockerfile: str) -> list[Instruction]:
    """In the order of the file."""
    escape = directives_of(dockerfile).get("escape")
    return list(_instructions(_lines(dockerfile), "`" if escape and escape.value == "`" else "\\"))


def _lines(dockerfile: str) -> list[str]:
    return re.split(r"\r?\n", dockerfile.removeprefix("\ufeff"))


def directives_of(dockerfile: str) -> dict[str, Directive]:
    """Each value with its line. After any other line, a directive is only a comment."""
    found = {}
    for number, line in enumerate(_lines(dockerfile), 1):
        if not (match := _DIRECTIVE.fullmatch(line.lstrip())):
            break
        found[match[1].lower()] = Directive(number, match[2])
    return found


def _instructions(lines: list[str], escape: str) -> Iterator[Instruction]:
    remaining = enumerate(lines, 1)
    text, first = "", 0
    for number, line in remaining:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        first = first or number
        if line.rstrip(" \t").endswith(escape):
            text += line.rstrip(" \t")[:-1]
            continue
        keyword, flags, rest = _parts(text + line)
        listed = _json_form(rest)
        words = _WORD.findall(_ARITHMETIC.sub("", rest)) if listed is None else listed
        may_have_body = keyword in ("RUN", "COPY", "ADD") and listed is None
        openings = [match for match in map(_HERE_WORD.fullmatch, words) if match and may_have_body]
        last = max([number, *(_skip_body(remaining, opening) for opening in openings)])
        yield Instruction(first, last, keyword, flags, words, bool(openings))
        text, first = "", 0


def _parts(text: str) -> tuple[str, list[str], str]:
    """The keyword, its flags, and the rest."""
    match = re.match(r"\s*(?:ONBUILD\s+)?(\S*)((?:\s+--\S+)*)\s*", text, re.IGNORECASE)
    assert match, "every part of the pattern is optional"
    return match[1].upper(), match[2].split(), text[match.end() :]


def _json_form(text: str) -> list[str] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return list(map(str, value)) if isinstance(value, list) else None


def _skip_body(remaining: Iterator[tuple[int, str]], opening: re.Match[str]) -> int:
    """Returns the number of its last line, or 0 if it has no end."""
    end = re.sub(r"""['"\\]""", "", opening[2])
    for number, line in remaining:
        if (line.lstrip("\t") if opening[1] else line) == end:
            return number
    return 0
