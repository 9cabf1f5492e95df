"""What is known about one language's projects. Each module beside this one has a `Language`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from sealrun.importers.commits.repository import Repository


@dataclass(frozen=True)
class Project:
    """A repository at one commit."""

    repository: Repository
    ref: str

    @property
    def paths(self) -> Collection[str]:
        return self.repository.listing(self.ref).files.keys()

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        return self.repository.text(self.ref, path)

    def present(self, paths: Collection[str]) -> list[str]:
        return [path for path in paths if path in self.paths]


@dataclass(frozen=True)
class Setup:
    """How one commit gets its dependencies. Most fields are keys of `environment`."""

    # A shell command.
    prepare: str | None = None
    # Equal for two commits whose dependencies are the same.
    lock: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    # What stands for a long `prepare` in messages.
    summary: str | None = None


class Language(Protocol):
    """The conventions of one language."""

    name: str
    # Match the paths of its source files, and a command that runs its tests.
    sources: str
    runners: str

    def lock_files(self, project: Project) -> list[str]:
        """The project's files that say what it depends on."""

    def image(self, project: Project, check: str) -> str | None:
        """None if the base image will do."""

    def check(self, project: Project) -> str | None:
        """The command that runs its tests, if that can be told."""

    def setup(self, project: Project, check: str) -> Setup: ...
