"""What a task's Dockerfile says of its image, and the same Dockerfile without the task's skills."""

import posixpath
import re
from typing import NamedTuple

from sealrun.base.dockerfiles import Instruction, instructions_of
from sealrun.errors import InputError

_VARIABLE = re.compile(r"\$(?:\{(\w+)(?::-([^}]*))?\}|(\w+))")


class Stage(NamedTuple):
    """What the instructions set. What they leave alone is the base image's, and is not known here."""

    workdir: str | None = None
    user: str | None = None
    variables: dict[str, str] = {}

    @property
    def is_root(self) -> bool:
        return (self.user or "0").partition(":")[0] in ("0", "root")


def last_stage(dockerfile: str) -> Stage:
    """Which may build on an earlier one."""
    stages: dict[str, Stage] = {}
    name, stage, arguments = "", Stage(), dict[str, str]()
    for each in instructions_of(dockerfile):
        words = [_expanded(word, stage.variables) for word in each.words] or [""]
        if each.keyword == "FROM":
            arguments = arguments if stages or name else stage.variables
            name, stage = words[-1].lower(), stages.get(words[0].lower(), Stage())
        elif each.keyword == "WORKDIR":
            path = " ".join(words)
            is_known = "$" not in path and (stage.workdir or posixpath.isabs(path))
            joined = posixpath.normpath(posixpath.join(stage.workdir or "/", path))
            stage = stage._replace(workdir=joined if is_known else None)
        elif each.keyword == "USER":
            stage = stage._replace(user=words[0])
        elif each.keyword == "ENV" and "=" not in words[0]:
            stage = stage._replace(variables=stage.variables | {words[0]: " ".join(words[1:])})
        elif each.keyword in ("ENV", "ARG"):
            pairs = (word.partition("=") for word in words)
            given = {key: value if sign else arguments.get(key, "") for key, sign, value in pairs}
            stage = stage._replace(variables=stage.variables | given)
        if name:
            stages[name] = stage
    return stage


def copies_skills(dockerfile: str) -> bool:
    """Whether it names the folder `skills` of its context."""
    return any(map(_is_of_skills, instructions_of(dockerfile)))


def copies_everything(dockerfile: str) -> bool:
    """Whether it copies the whole of its context."""
    sources = (word for each in instructions_of(dockerfile) for word in _sources(each))
    return any(_top(word) in ("", ".", "*") for word in sources)


def without_skills(dockerfile: str) -> str:
    """Less each instruction that copies from that folder. Raises InputError if one copies more."""
    lines: list[str | None] = list(dockerfile.split("\n"))
    for each in filter(_is_of_skills, instructions_of(dockerfile)):
        if not all(map(_is_skills_path, each.words[:-1])):
            raise InputError(
                f"line {each.line} of its Dockerfile copies its skills with other files. Split it."
            )
        lines[each.line - 1 : each.last_line] = [None] * (each.last_line - each.line + 1)
    return "\n".join(line for line in lines if line is not None)


def _sources(each: Instruction) -> list[str]:
    """What it copies from the context."""
    is_from_context = not any(flag.startswith("--from") for flag in each.flags)
    return list(each.words[:-1]) if each.keyword in ("COPY", "ADD") and is_from_context else []


def _is_of_skills(each: Instruction) -> bool:
    return any(map(_is_skills_path, _sources(each)))


def _is_skills_path(word: str) -> bool:
    return _top(word) in ("skills", "skills*")


def _top(word: str) -> str:
    return posixpath.normpath(word.strip("\"'")).lstrip("/").partition("/")[0]


def _expanded(word: str, variables: dict[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[3]) or found[2] or found[0]

    return _VARIABLE.sub(value, re.sub(r"[\"']", "", word))
