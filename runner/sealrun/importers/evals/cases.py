"""What every format is read into, before any of it is written as a task."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sealrun.errors import InputError

MAX_CASES = 10_000


@dataclass
class Case:
    """One prompt, with its input files and all that judges or measures its episodes."""

    name: str
    # Where it stands in the source.
    place: str
    prompt: str
    # By its path in the workspace, a file of the source.
    files: dict[str, Path] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)
    cluster: str | None = None
    checks: list[dict[str, Any]] = field(default_factory=list)
    # By its path, a file that only the checks get.
    hidden: dict[str, bytes] = field(default_factory=dict)
    # For the reviewer: what must hold, and a description of a good result.
    statements: list[str] = field(default_factory=list)
    background: str = ""
    # Statements that only the arm with the treatment could meet.
    set_aside: list[str] = field(default_factory=list)
    # Whether the source scores the share of statements that hold, and not all or nothing.
    scores_share: bool = False
    runs: int = 1
    seconds: float | None = None
    losses: list[str] = field(default_factory=list)

    @property
    def is_graded(self) -> bool:
        """Whether it counts in the verdict. Otherwise it only measures, as a trigger query does."""
        return bool(self.statements) or any(check.get("counts", True) for check in self.checks)

    @contextmanager
    def carrying(self, what: str) -> Iterator[None]:
        """An `InputError` inside loses only `what`, and is kept as the reason."""
        try:
            yield
        except InputError as error:
            self.losses.append(f"{what} is left out: {error}")


@dataclass
class Suite:
    """The cases of a source, and what it has besides."""

    cases: list[Case] = field(default_factory=list)
    # By its place in the source, why a whole case was left out.
    skipped: dict[str, str] = field(default_factory=dict)
    # Those that belong to no single case.
    losses: list[str] = field(default_factory=list)

    def add(self, case: Case) -> None:
        """Raises InputError if it has no prompt."""
        if not case.prompt.strip():
            raise InputError("its prompt is empty. Write one.")
        self.cases.append(case)

    @contextmanager
    def reading(self, place: str) -> Iterator[None]:
        """An `InputError` inside skips the case at `place`, and is kept as the reason."""
        try:
            yield
        except InputError as error:
            name, number = place, 1
            while name in self.skipped:
                number += 1
                name = f"{place} ({number})"
            self.skipped[name] = str(error)
        if len(self.cases) + len(self.skipped) > MAX_CASES:
            raise InputError(f"{place}: the source has over {MAX_CASES:,} cases. Import a part of them.")
