"""Finds what only BuildKit understands in a Dockerfile."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sealrun.base.dockerfiles import Instruction, directives_of, instructions_of

HERE_DOCUMENT = "a here-document"

# Docker's own frontend reads the classic instructions as the classic builder does.
_OWN_FRONTEND = re.compile(r"(docker\.io/)?docker/dockerfile(-upstream)?([:@].*)?")
_CLASSIC_FLAGS = {"RUN": (), "COPY": ("--from", "--chown"), "ADD": ("--chown",)}
_AUTOMATIC = re.compile(r"(TARGET|BUILD)(PLATFORM|OS|OSVERSION|ARCH|VARIANT)|TARGETSTAGE")
_VARIABLE = re.compile(r"(?<!\\)\$\{?(\w+)")
_GIT_SOURCE = re.compile(r"(git|ssh)://.*|git@.*:.*|https?://.*\.git(#.*)?")


class Feature(NamedTuple):
    """One use of something that needs BuildKit."""

    line: int
    name: str


def buildkit_features(dockerfile: str) -> list[Feature]:
    """What the classic builder would drop, read otherwise or refuse, in the order of the file."""
    found = []
    if (syntax := directives_of(dockerfile).get("syntax")) and not _OWN_FRONTEND.fullmatch(syntax.value):
        found.append(Feature(syntax.line, f"# syntax={syntax.value}"))
    instructions = instructions_of(dockerfile)
    found += [Feature(each.line, name) for each in instructions for name in _in_step(each)]
    return sorted({*found, *_automatic_arguments(instructions)})


def names_frontend(dockerfile: str) -> bool:
    """Whether `# syntax` has BuildKit fetch a parser, and not use the engine's own."""
    return "syntax" in directives_of(dockerfile)


def _in_step(step: Instruction) -> Iterator[str]:
    if step.has_here_document:
        yield HERE_DOCUMENT
    if step.keyword in _CLASSIC_FLAGS:
        names = (flag.partition("=")[0] for flag in step.flags)
        yield from (f"{step.keyword} {name}" for name in names if name not in _CLASSIC_FLAGS[step.keyword])
    if step.keyword == "ADD" and any(map(_GIT_SOURCE.fullmatch, step.words[:-1])):
        yield "ADD of a git repository"


def _automatic_arguments(instructions: list[Instruction]) -> Iterator[Feature]:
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
