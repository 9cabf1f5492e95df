"""What an importer does. One is a folder here, whose importer.py has an `Importer` named `IMPORTER`.

The folder's name is that of its command, `sealrun import NAME SOURCE DIR`, and the docstring of its
__init__.py is the command's help. An importer that needs flags has a module of that name in cli/imports/.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

from sealrun.base.records import Record

Task = TypeVar("Task")


class Loss(Record):
    """Something in the source that the study does not have."""

    what: str
    # Empty if it holds for every task.
    tasks: tuple[str, ...] = ()


class Imported(Record, Generic[Task]):
    """What an import wrote, and what it could not carry over. A task is its id, or a record of one's own."""

    format: Literal[1] = 1
    study: str
    tasks: tuple[Task, ...]
    # By its place in the source, why a whole task was left out.
    skipped: dict[str, str] = {}
    losses: tuple[Loss, ...]


Result = TypeVar("Result", bound=Imported[Any], covariant=True)


class Importer(Protocol[Result]):
    """Turns one kind of source into a study. Its options, if it has any, are given to its constructor."""

    def recognises(self, source: Path) -> bool:
        """Whether this file or folder is of its kind, sound or not."""

    def write(self, sources: Sequence[Path], target: Path) -> Result:
        """Write the sources' tasks into the study at `target`. Raises `InputError` if it cannot."""
