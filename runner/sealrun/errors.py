"""The failures that a user can meet, each with its exit code."""

from collections.abc import Iterator
from contextlib import contextmanager

# The exit code of work that stopped early and can be continued, which is no failure.
PAUSED = 4


class SealrunError(Exception):
    """A failure whose message names the cause and the fix."""

    exit_code: int


class EvidenceError(SealrunError):
    """Stored evidence is missing, damaged or inconsistent."""

    exit_code = 1


class ObjectError(EvidenceError):
    """One object cannot be read."""

    def __init__(self, digest: str, message: str) -> None:
        super().__init__(message)
        self.digest = digest


class InputError(SealrunError):
    """A command or a file that the user wrote cannot be used."""

    exit_code = 2


class NotReadyError(SealrunError):
    """The engine, the store, a download or a key is not available."""

    exit_code = 3


class HeldError(NotReadyError):
    """Another supervisor has the work, for now."""


class SetupError(NotReadyError):
    """An environment's own recipe failed: its Dockerfile, or its `prepare` command."""


class BrokenTasksError(SetupError):
    """The recipes of some of a study's tasks failed. `reasons` has a line for each, by its id."""

    def __init__(self, message: str, reasons: dict[str, str]) -> None:
        super().__init__(message)
        self.reasons = reasons


class NoEngineError(NotReadyError):
    """No container engine answers."""


class PausedError(SealrunError):
    """A run stopped early. Nothing is lost, and the message says why and how to continue it."""

    exit_code = PAUSED


@contextmanager
def os_errors_as_ours() -> Iterator[None]:
    """Raises a `NotReadyError` in place of an `OSError`."""
    try:
        yield
    except OSError as error:
        raise NotReadyError(
            f"{error}. Check that the path can be used and that its disk has room."
        ) from error
