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
        inner = [path for path in self.files if "/" in path]
        names = {path: posixpath.basename(path) for path in inner}
        return [
            path
            for path, name in names.items()
            if _has_word(text, path) or (re.search(r"[a-z0-9][-_][a-z0-9]", name) and _has_word(text, name))
        ]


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
