"""Chooses a repository's toolchain, and gives each of its commits an `environment`."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from sealrun.errors import InputError
from sealrun.importers.commits.repository import Repository
from sealrun.importers.toolchains.containers import Container, find_container
from sealrun.importers.toolchains.go import Go
from sealrun.importers.toolchains.interface import Language, Project, Setup
from sealrun.importers.toolchains.node import Node
from sealrun.importers.toolchains.python import Python
from sealrun.importers.toolchains.rust import Rust
from sealrun.study.file_checks.cli_files import SKILL_FILE, instruction_names
from sealrun.study.reading.text import decode_lines, read_start

LANGUAGES: tuple[Language, ...] = (Python(), Node(), Go(), Rust())
# Not where an image is likely to have a later copy of the project, which the workspace would start from.
_WORKDIR = "/repository"


@dataclass(frozen=True)
class Flags:
    """What the user chose. None leaves it to the conventions, and an empty `prepare` runs nothing."""

    check: str | None = None
    image: str | None = None
    dockerfile: Path | None = None
    prepare: str | None = None


class Choice(NamedTuple):
    """One thing that was chosen, and the flag that changes it."""

    what: str
    value: str
    flag: str


class Toolchain:
    """The test command and the container of a repository at `ref`. Raises InputError if it has no command."""

    def __init__(self, repository: Repository, ref: str, flags: Flags) -> None:
        self._repository, self._flags, self._project = repository, flags, Project(repository, ref)
        if flags.image and flags.dockerfile:
            raise InputError("--image and --dockerfile each give the image. Keep one.")
        if flags.check is not None and not flags.check.strip():
            raise InputError('--check is empty. Give a command, as in --check "python3 -m pytest {tests}".')
        self._language = _language_of(self._project, flags.check or "")
        self.check = flags.check or self._usual_check()
        self.container, self.notes = self._container()
        self._origins: dict[str, str] = {}

    def choices(self) -> Iterator[Choice]:
        container, setup = self.container, self._setup(self._project)
        found = f"{container.image or 'built'} ({container.source})" if container else "sealrun's base image"
        yield Choice("Test command", self.check, "--check")
        yield Choice("Image", found, "--image, --dockerfile")
        yield Choice("Dependencies", setup.summary or setup.prepare or "none to install", "--prepare")

    def environment(self, commit: str, task: Path, repository: str) -> dict[str, Any]:
        """The `environment` of a task in the folder `task`, which reaches the repository by that path.

        Only this commit and its ancestors have a part in it, so it cannot hold a later fix.
        """
        container, project = self.container, Project(self._repository, commit)
        setup, keys = self._setup(project), dict[str, Any]()
        if container and container.dockerfile:
            name = self._write_context(container, project, task.parents[1] / "environments")
            keys = {"dockerfile": f"../../environments/{name}/Dockerfile", "workdir": _WORKDIR}
        elif container:
            keys = {"image": container.image, "workdir": _WORKDIR}
        if setup.prepare:
            keys["prepare"] = ["sh", "-c", setup.prepare]
            keys["prepare_on"] = {"git": repository, "ref": self._origin(project)}
        env = {**(container.env if container else {}), **setup.env}
        more = {"dependencies": list(setup.dependencies), "path": list(setup.path), "env": env}
        return keys | {key: value for key, value in more.items() if value}

    def identity(self, commit: str) -> list[object]:
        """Equal for two commits whose environments are made in the same way, given the same image."""
        project, container = Project(self._repository, commit), self.container
        setup = self._setup(project)
        origin = self._origin(project) if setup.prepare or (container and container.copies_files) else None
        return [setup.prepare, origin, dict(setup.env), dict(container.env) if container else None]

    def _usual_check(self) -> str:
        if self._language and (check := self._language.check(self._project)):
            return check
        if re.search(r"(?m)^test\s*:", self._project.text("Makefile")):
            return "make test"
        raise InputError(
            f"It cannot be told how the tests of {self._repository.root} are run. Give the command with "
            '--check, as in --check "python3 -m pytest {tests}". {tests} stands for a commit\'s test files.'
        )

    def _container(self) -> tuple[Container | None, list[str]]:
        flags = self._flags
        if flags.image:
            return Container("--image", image=flags.image), []
        if flags.dockerfile:
            text = decode_lines(read_start(flags.dockerfile), str(flags.dockerfile))
            return Container(str(flags.dockerfile), dockerfile=text), []
        own, notes = find_container(self._project)
        if own is None and self._language and (image := self._language.image(self._project, self.check)):
            return Container(f"usual for {self._language.name}", image=image), notes
        return own, [*notes, *(own.losses if own else ())]

    def _setup(self, project: Project) -> Setup:
        setup = self._language.setup(project, self.check) if self._language else Setup()
        if self._flags.prepare is not None:
            return replace(setup, prepare=self._flags.prepare.strip() or None, dependencies=(), summary=None)
        return replace(setup, prepare=setup.prepare or (self.container.prepare if self.container else None))

    def _origin(self, project: Project) -> str:
        """The commit with which the project's dependencies came to be as they are."""
        if project.ref not in self._origins:
            origin, setup = project.ref, self._setup(project)
            files = self._language.lock_files(project) if self._language else []
            changes = self._repository.last_changes(project.ref, files)
            # A command or a Dockerfile of the project's own may need any of the commit's files.
            if not (
                files
                or self._flags.prepare
                or (self.container and (self.container.copies_files or self.container.prepare))
            ):
                changes = self._repository.first_commits(project.ref)[:1]
            for commit in changes:
                if self._setup(Project(self._repository, commit)) != setup:
                    break
                origin = commit
            self._origins[project.ref] = origin
        return self._origins[project.ref]

    def _write_context(self, container: Container, project: Project, parent: Path) -> str:
        """A Dockerfile that copies today's files would put every task's solution in the image."""
        origin = self._origin(project) if container.copies_files else None
        folder = parent / (origin[:12] if origin else "shared")
        if folder.exists():
            return folder.name
        folder.mkdir(parents=True)
        if origin:
            listing, prefix = self._repository.listing(origin), f"{container.context}/".removeprefix("./")
            treatments = {SKILL_FILE, *instruction_names()}
            files = {
                path.removeprefix(prefix): file
                for path, file in listing.files.items()
                if path.startswith(prefix) and posixpath.basename(path) not in treatments
            }
            files.pop("Dockerfile", None)
            self._repository.write_files(replace(listing, files=files), files, folder)
        (folder / "Dockerfile").write_bytes((container.dockerfile or "").encode())
        return folder.name


def _language_of(project: Project, check: str) -> Language | None:
    """The one that the command names, else one that has a lock file, and of those the one with most files."""

    def fit(language: Language) -> tuple[bool, bool, int]:
        count = sum(re.search(language.sources, path) is not None for path in project.paths)
        is_named = count > 0 and re.search(language.runners, check) is not None
        return is_named, count > 0 and bool(language.lock_files(project)), count

    best = max(LANGUAGES, key=fit)
    return best if any(fit(best)) else None
