"""Finds the skills of a source, and knows which words could only be about them."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sealrun.importers.evals.source import Source
from sealrun.study.file_checks.cli_files import SKILL_EVALS, SKILL_FILE

# "A skill level" and "their skills" are about people.
_ABOUT_SKILLS = re.compile(
    r"(?i)\bskills/|\bskill\b(?![ -](?:level|set|gap|tree|point)s?\b)|\b(?:other|any|no|\w+-\w+) skills\b"
    r"|-skills\b|\b(?:rout|defer|invok|activat|trigger|load)\w*\b[^.]{0,80}\bskills\b"
)
_NOT = r"(?:not|n't|never)"
_LOADED = r"(?:be )?(?:read|load|trigger|activat|invok|select|us(?=e|ing)|fir(?=e|ing))\w*"
_USUAL_FILE = re.compile(
    r"(?i)(?:readme|licen[cs]e|changelog|skill|main|index|app|config|setup|package|pyproject|requirements"
    r"|__init__|data|input|output|report|test)\.\w+"
)
_NAME = re.compile(r"""(?m)^name:[ \t]*["']?([^\s"'#]+)""")


@dataclass(frozen=True)
class Skill:
    """One skill. `files` are its own, by their paths from its folder."""

    name: str
    folder: Path
    files: tuple[str, ...]

    @classmethod
    def at(cls, folder: Path, source: Source) -> "Skill":
        # CLIs load front matter that is not valid YAML, so only the name's line is read.
        head = source.text(folder / SKILL_FILE).lstrip().partition("\n---")[0]
        named = _NAME.search(head) if head.startswith("---") else None
        paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
        own = (path.as_posix() for path in paths if path.parts[0] not in (SKILL_EVALS, ".git"))
        return cls(named[1] if named else folder.name, folder, tuple(own))

    def is_called(self, name: str) -> bool:
        """A plug-in's skill is also called PLUGIN:SKILL."""
        return name.strip().rpartition(":")[2] in (self.name, self.folder.name)

    def files_named_in(self, text: str) -> list[str]:
        """Its scripts and references. A name that any project has, such as README.md, needs its folder."""
        names = {path: posixpath.basename(path) for path in self.files}
        return [
            path
            for path, name in names.items()
            if ("/" in path and _has_word(text, path))
            or ("." in name[1:] and not _USUAL_FILE.fullmatch(name) and _has_word(text, name))
        ]

    def should_fire_by(self, statements: Iterable[str]) -> bool | None:
        """Yes, unless one says that it is not loaded. None if one may mean that, and may not."""
        own = rf"(?:(?:the|this|any|a) )?(?:{re.escape(self.name)}(?: skill)?|skills?|\S*SKILL\.md)"
        sure = (
            rf"^(?:{own} )?(?:is|was|does|did|should|must) ?{_NOT} {_LOADED}"
            r"(?: (?:as|for|by|since|because)\b|\.?$)"
            rf"|(?:{_NOT}|without|not do this:) {_LOADED} {own}(?![\w'-])"
            rf"|^no skills? (?:is|was|are|should be) {_LOADED}\.?$|{own} (?:stays|remains) inactive"
        )
        sentences = [each for text in statements for each in re.split(r"(?<=\.)\s+", text.replace("`", ""))]
        if any(re.search(sure, each, re.IGNORECASE) for each in sentences):
            return False
        negation = r"(?:n't|\b(?:not|no|never|without|none))\b"
        doubtful = rf"(?i){negation}.*\b(?:{_LOADED}.*\b{own}|skill.*{_LOADED}|trigger)"
        # "The pie-charts skill" is another one.
        other = rf"(?<![\w-])(?!{re.escape(self.name)} )\w+(?:-\w+)+ skill\b"
        return None if any(re.search(doubtful, re.sub(other, "", each)) for each in sentences) else True


def named(name: str, skills: Iterable[Skill]) -> Skill | None:
    return next((skill for skill in skills if skill.is_called(name)), None)


def needs_the_skill(statement: str, skills: Sequence[Skill], given: str = "") -> bool:
    """Whether only an agent that has the skills could meet it. `given` is what every arm is told."""
    if _ABOUT_SKILLS.search(statement):
        return True
    return any(
        ("-" in skill.name and _has_word(statement, skill.name))
        or set(skill.files_named_in(statement)) - set(skill.files_named_in(given))
        for skill in skills
    )


def _has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-]|\.\w)", text) is not None
