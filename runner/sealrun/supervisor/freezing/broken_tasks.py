"""Gathers the tasks whose image or workspace cannot be made, so that one does not hide the others."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sealrun.base.wording import counted, first_few
from sealrun.errors import BrokenTasksError, InputError, NoEngineError, NotReadyError, SealrunError
from sealrun.study.manifest.root import Manifest

_LOGS_SHOWN = 3


class BrokenTasks:
    """Thread-safe, since a list's `append` is."""

    def __init__(self, manifest: Manifest) -> None:
        self._ids = [task.id for task in manifest.tasks]
        self._failures: list[tuple[Collection[str], SealrunError]] = []

    def __bool__(self) -> bool:
        return bool(self._failures)

    @contextmanager
    def noting(self, tasks: Collection[str]) -> Iterator[None]:
        """A failure in this block is that of these tasks, and is raised later."""
        try:
            yield
        except NoEngineError:
            raise
        except (NotReadyError, InputError) as error:
            self._failures.append((tasks, error))

    def raise_any(self) -> None:
        """If no task is left, the first error is raised as it is."""
        reasons = {
            id: _first_line(error) for id in self._ids for tasks, error in self._failures if id in tasks
        }
        if self._failures and len(reasons) in (0, len(self._ids)):
            raise self._failures[0][1]
        if reasons:
            logs = [str(error) for _, error in self._failures[:_LOGS_SHOWN]]
            rest = [_first_line(error) for _, error in self._failures[_LOGS_SHOWN:]]
            fix = (
                f"{counted(len(reasons), 'task')} of {len(self._ids):,} cannot be set up: "
                f"{first_few(list(reasons), 50)}. The images of the others are kept. "
                "To go on without these, run `sealrun validate --leave-out` on the study."
            )
            raise BrokenTasksError("\n".join([*logs, *rest, fix]), reasons)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].removesuffix(":")
