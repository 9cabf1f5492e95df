"""Finds what only BuildKit understands in a Dockerfile. Lines and words are split as BuildKit splits them."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

HERE_DOCUMENT = "a here-document"

_DIRECTIVE = re.compile(r"#\s*(syntax|escape|check)\s*=\s*(.+?)\s*", re.IGNORECASE)
# Docker's own frontend reads the classic instructions as the classic builder does.
_OWN_FRONTEND = re.compile(r"(docker\.io/)?docker/dockerfile(-upstream)?([:@].*)?")
_CLASSIC_FLAGS = {"RUN": (), "COPY": ("--from", "--chown"), "ADD": ("--chown",)}
_WORD = re.compile(r"""(?:<<-?[ \t]+)?(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\S)+""")
_HERE_WORD = re.compile(r"\d*<<(-?)\s*([^<]+)")
_ARITHMETIC = re.compile(r"\(\(.*?\)\)")
_AUTOMATIC = re.compile(r"(TARGET|BUILD)(PLATFORM|OS|OSVERSION|ARCH|VARIANT)|TARGETSTAGE")
_VARIABLE = re.compile(r"(?<!\\)\$\{?(\w+)")
_GIT_SOURCE = re.compile(r"(git|ssh)://.*|git@.*:.*|https?://.*\.git(#.*)?")


class Feature(NamedTuple):
    """One use of something that needs BuildKit."""

    line: int
    name: str


class _Instruction(NamedTuple):
    line: int
    keyword: str
    flags: list[str]
    words: list[str]
    has_here_document: bool


def buildkit_features(dockerfile: str) -> list[Feature]:
    """What the classic builder would drop, read otherwise or refuse, in the order of the file."""
    lines = _lines(dockerfile)
    directives = _directives(lines)
    found = []
    if (syntax := directives.get("syntax")) and not _OWN_FRONTEND.fullmatch(syntax.name):
        found.append(Feature(syntax.line, f"# syntax={syntax.name}"))
    escape = "`" if "escape" in directives and directives["escape"].name == "`" else "\\"
    instructions = list(_instructions(lines, escape))
    found += [Feature(each.line, name) for each in instructions for name in _in_step(each)]
    return sorted({*found, *_automatic_arguments(instructions)})


def names_frontend(dockerfile: str) -> bool:
    """Whether `# syntax` has BuildKit fetch a parser, and not use the engine's own."""
    return "syntax" in _directives(_lines(dockerfile))


def _lines(dockerfile: str) -> list[str]:
    return re.split(r"\r?\n", dockerfile.removeprefix("\ufeff"))


def _directives(lines: list[str]) -> dict[str, Feature]:
    """Each value with its line. After any other line, a directive is only a comment."""
    found = {}
    for number, line in enumerate(lines, 1):
        if not (match := _DIRECTIVE.fullmatch(line.lstrip())):
            break
        found[match[1].lower()] = Feature(number, match[2])
    return found


def _instructions(lines: list[str], escape: str) -> Iterator[_Instruction]:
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
        may_have_body = keyword in _CLASSIC_FLAGS and listed is None
        openings = [match for match in map(_HERE_WORD.fullmatch, words) if match and may_have_body]
        for opening in openings:
            _skip_body(remaining, opening)
        yield _Instruction(first, keyword, flags, words, bool(openings))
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


def _skip_body(remaining: Iterator[tuple[int, str]], opening: re.Match[str]) -> None:
    end = re.sub(r"""['"\\]""", "", opening[2])
    for _, line in remaining:
        if (line.lstrip("\t") if opening[1] else line) == end:
            return


def _in_step(step: _Instruction) -> Iterator[str]:
    if step.has_here_document:
        yield HERE_DOCUMENT
    if step.keyword in _CLASSIC_FLAGS:
        names = (flag.partition("=")[0] for flag in step.flags)
        yield from (f"{step.keyword} {name}" for name in names if name not in _CLASSIC_FLAGS[step.keyword])
    if step.keyword == "ADD" and any(map(_GIT_SOURCE.fullmatch, step.words[:-1])):
        yield "ADD of a git repository"


def _automatic_arguments(instructions: list[_Instruction]) -> Iterator[Feature]:
    """BuildKit sets them before the first line. A stage sees one only if it declares it, with no value."""
    overridden: set[str] = set()
    in_stage = False
    for each in instructions:
        in_stage = in_stage or each.keyword == "FROM"
        used = []
        if each.keyword == "FROM" or not in_stage:
            used = _VARIABLE.findall(" ".join([*each.flags, *each.words]))
        elif each.keyword == "ARG":
            used = each.words
        yield from (
            Feature(each.line, name) for name in used if _AUTOMATIC.fullmatch(name) and name not in overridden
        )
        if each.keyword == "ARG" and not in_stage:
            overridden |= {word.partition("=")[0] for word in each.words if "=" in word}
