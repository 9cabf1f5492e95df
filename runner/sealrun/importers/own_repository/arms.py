"""The two arms of a repository with and without one instruction file or skill."""

import os
import posixpath
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from sealrun.actors.interface import SKILL_FILE, Adapter
from sealrun.actors.registry import DEFAULT_CLI, adapter_named, installed_adapters
from sealrun.errors import InputError
from sealrun.study.inputs.folder_scan import real, within
from sealrun.study.inputs.git_files import Listing, steps_to
from sealrun.study.reading.problems import suggest
from sealrun.study.reading.text import read_start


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
    def wire_format(self) -> str:
        return adapter_named(self.cli).wire_format

    @property
    def shadow(self) -> str | None:
        """A file of both arms that the CLI loads in the target's place."""
        name = adapter_named(self.cli).files.shadows.get(self.target)
        return name if name in self.kept else None

    @property
    def is_nested(self) -> bool:
        loaded = adapter_named(self.cli).files.instruction_folders
        return self.kind == "file" and posixpath.dirname(self.target) not in loaded

    @property
    def replaced(self) -> tuple[str, ...]:
        """What the arm with it removes. A file is only overwritten, so that links to it stay."""
        return tuple(path for path in self.committed if self.kind == "skill" or path != self.target)


def choose_arms(named: Path, cli: str | None, model: str | None, listing: Listing) -> Arms:
    named = _treatment(named)
    source, root = real(named), listing.root
    if within(root, source):
        raise InputError(f"{named} holds the whole repository. Name the one to work on with --repo.")
    able = {
        name: a for name, a in installed_adapters().items() if a.files.instructions and a.files.skill_folders
    }
    cli = cli or _likely_cli(named, model or "", able)
    if cli not in able:
        raise InputError(f"--cli cannot be {cli}. {suggest(cli, able)}")
    files = able[cli].files
    at = source.relative_to(root).as_posix() if source.is_relative_to(root) else None
    held = {step for path in listing.files for step in steps_to(path)}
    if source.is_dir():
        target = f"{_through_links(files.skill_folders[0], listing)}/{named.name}"
    elif (
        at
        and source.name in files.instructions
        and posixpath.dirname(at) in {*files.instruction_folders, *held}
    ):
        target = at
    else:
        target = files.instructions[0]
    committed = tuple(path for path in dict.fromkeys((target, at)) if path in held and path)
    kept = tuple(
        name
        for name in files.instructions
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


def _likely_cli(named: Path, model: str, able: dict[str, Adapter]) -> str:
    """A CLI goes to its own provider, so a model's name says more than a file's."""
    by_model = [
        cli for cli, each in able.items() if each.model_pattern and re.match(each.model_pattern, model)
    ]
    by_file = [
        cli
        for cli, each in able.items()
        if named.name.startswith(Path(each.files.instructions[0]).stem)
        or each.files.home_folder in named.parts[-3:]
    ]
    return next(iter(by_model + by_file), DEFAULT_CLI)


def _treatment(named: Path) -> Path:
    named = Path(os.path.abspath(named))
    if not named.exists():
        raise InputError(f"{named} does not exist. Give --with an instruction file or a skill's folder.")
    text = named / SKILL_FILE if named.is_dir() else named
    if text.is_file() and not read_start(text).strip():
        raise InputError(f"{text} is empty, so the arms would not differ. Write it first.")
    if named.name == SKILL_FILE:
        return named.parent
    if named.is_dir() and not (named / SKILL_FILE).is_file():
        inner = sorted(str(path.parent) for path in named.glob(f"*/{SKILL_FILE}"))
        fix = f"Name one skill, such as {inner[0]}." if inner else "Name a skill's folder, or one file."
        raise InputError(f"{named} has no {SKILL_FILE}. {fix}")
    return named


def _through_links(folder: str, listing: Listing) -> str:
    """Repositories that serve both CLIs often link one's folder to the other's."""
    if not any(step in listing.files for step in steps_to(folder)):
        return folder
    place = real(listing.root / folder)
    return place.relative_to(listing.root).as_posix() if place.is_relative_to(listing.root) else folder
