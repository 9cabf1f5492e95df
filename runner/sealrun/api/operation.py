"""What all operations have in common: a line in the log, and errors that say how to go on."""

import logging
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from sealrun.errors import NotReadyError

P = ParamSpec("P")
T = TypeVar("T")


def operation(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a function as an operation: it is logged, and raises a `NotReadyError` for an `OSError`."""

    @wraps(function)
    def logged(*args: P.args, **kwargs: P.kwargs) -> T:
        # Not its arguments, since an address may hold a password.
        logging.getLogger(function.__module__).debug("Starting %s", function.__qualname__)
        with os_errors_as_ours():
            return function(*args, **kwargs)

    return logged


@contextmanager
def os_errors_as_ours() -> Iterator[None]:
    """Raises a `NotReadyError` in place of an `OSError`."""
    try:
        yield
    except OSError as error:
        raise NotReadyError(
            f"{error}. Check that the path can be used and that its disk has room."
        ) from error


def command_line(*words: str, store: str | None = None) -> str:
    """A sealrun command, ready to paste into a shell."""
    return shlex.join(["sealrun", *words, *(["--store", store] if store else [])])
