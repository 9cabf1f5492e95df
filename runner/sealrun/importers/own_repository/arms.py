"""The two arms of a repository with and without one instruction file or skill."""

import os
import posixpath
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from sealrun.errors import InputError
from sealrun.study.inputs.folder_scan import real, within
from sealrun.study.inputs.git_files import Listing, steps_to
from sealrun.study.reading.problems import suggest
from sealrun.study.reading.text import read_start

_SKILL = "SKILL.md"
# The first name is the one that a file from elsewhere gets.
_INSTRUCTIONS = {
    "codex": ("AGENTS.md", "AGENTS.override.md"),
    "claude-code": ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"),
}
_SKILLS = {"codex": ".agents/skills", "claude-code": ".claude/skills"}
_MODELS = {"codex": r"gpt|codex|o\d", "claude-code": r"claude|opus|sonnet|haiku"}
# Where this file is present, the CLI does not load AGENTS.md.
_SHADOWS = {"codex": "AGENTS.override.md", "claude-code": "CLAUDE.md"}


@dataclass(frozen=True)
class Arms:
    """Paths other than `source` are from the top of the workspace."""

    cli: str
    source: Path
    target: str
    # What the commit holds of it: at the target, and where the source lies.
    committed: tuple[str, ...]
    # Other instruction files, which both arms keep.
    kept: tuple[str, ...]

    @property
    def kind(self) -> str:
        return "skill" if self.source.is_dir() else "file"

    @property
    def shadow(self) -> str | None:
        """A file of both arms that the CLI loads in the target's place."""
        name = _SHADOWS[self.cli]
        return name if self.target == "AGENTS.md" and name in self.kept else None

    @property
    def is_nested(self) -> bool:
        return self.kind == "file" and posixpath.dirname(self.target) not in ("", ".claude")

    @property
    def replaced(self) -> tuple[str, ...]:
        """What the arm with it removes. A file is only overwritten, so that links to it stay."""
        return tuple(path for path in self.committed if self.kind == "skill" or path != self.target)


def choose_arms(named: Path, cli: str | None, model: str | None, listing: Listing) -> Arms:
    named = _treatment(named)
    source, root = real(named), listing.root
    if within(root, source):
        raise InputError(f"{named} holds the whole repository. Name the one to work on with --repo.")
    cli = cli or _likely_cli(named, model or "")
    if cli not in _SKILLS:
        raise InputError(f"--cli cannot be {cli}. {suggest(cli, sorted(_SKILLS))}")
    at = source.relative_to(root).as_posix() if source.is_relative_to(root) else None
    held = {step for path in listing.files for step in steps_to(path)}
    if source.is_dir():
        target = f"{_through_links(_SKILLS[cli], listing)}/{named.name}"
    elif at and source.name in _INSTRUCTIONS[cli] and posixpath.dirname(at) in {"", ".claude", *held}:
        target = at
    else:
        target = _INSTRUCTIONS[cli][0]
    committed = tuple(path for path in dict.fromkeys((target, at)) if path in held and path)
    kept = tuple(
        name
        for name in _INSTRUCTIONS[cli]
        if name in held and name not in committed and real(root / name) != source
    )
    return Arms(cli, source, target, committed, kept)


def lay_treatment(arms: Arms, folder: Path) -> None:
    target = folder / arms.target
    target.parent.mkdir(parents=True, exist_ok=True)
    if arms.kind == "file":
        shutil.copyfile(arms.source, target)
        return
    ignored = shutil.ignore_patterns(".git", "__pycache__", ".DS_Store")
    shutil.copytree(arms.source, target, symlinks=True, ignore=ignored)
    # An arm's *.j2 files are rendered, so each becomes a template that gives its own text.
    for path in sorted(target.rglob("*.j2"), reverse=True):
        if path.is_file() and not path.is_symlink():
            text = path.read_bytes().replace(b"{", b'{{ "{" }}')
            path.with_name(f"{path.name}.j2").write_bytes(text)
            path.unlink()


def _likely_cli(named: Path, model: str) -> str:
    """A CLI goes to its own provider, so a model's name says more than a file's."""
    if maker := next((cli for cli, pattern in _MODELS.items() if re.match(pattern, model)), None):
        return maker
    return "claude-code" if named.name.startswith("CLAUDE") or ".claude" in named.parts[-3:] else "codex"


def _treatment(named: Path) -> Path:
    named = Path(os.path.abspath(named))
    if not named.exists():
        raise InputError(f"{named} does not exist. Give --with an instruction file or a skill's folder.")
    text = named / _SKILL if named.is_dir() else named
    if text.is_file() and not read_start(text).strip():
        raise InputError(f"{text} is empty, so the arms would not differ. Write it first.")
    if named.name == _SKILL:
        return named.parent
    if named.is_dir() and not (named / _SKILL).is_file():
        inner = sorted(str(path.parent) for path in named.glob(f"*/{_SKILL}"))
        fix = f"Name one skill, such as {inner[0]}." if inner else "Name a skill's folder, or one file."
        raise InputError(f"{named} has no {_SKILL}. {fix}")
    return named


def _through_links(folder: str, listing: Listing) -> str:
    """Repositories that serve both CLIs often link one's folder to the other's."""
    if not any(step in listing.files for step in steps_to(folder)):
        return folder
    place = real(listing.root / folder)
    return place.relative_to(listing.root).as_posix() if place.is_relative_to(listing.root) else folder
