"""Ctrl-C and SIGTERM stop a run without losing a call."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WAKE_SECONDS = 0.2


@contextmanager
def on_signals(first: Callable[[str], None], second: Callable[[str], None]) -> Iterator[None]:
    """Each is given the signal's name. Signals after the second are ignored."""
    handlers = [first, second]

    def handle(number: int, frame: FrameType | None) -> None:
        if handlers:
            handlers.pop(0)(signal.Signals(number).name)

    # Only the main thread may set handlers.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def in_threads(work: Callable[[T], R], items: Iterable[T], jobs: int) -> list[R]:
    """Waits in short spells, because Python runs a handler only when the main thread is awake.

    A signal does not wake it if another thread receives the signal, or if it comes just before a wait.
    """
    pool = ThreadPoolExecutor(jobs)
    try:
        return [_result(future) for future in [pool.submit(work, item) for item in items]]
    finally:
        pool.shutdown(cancel_futures=True)


def _result(future: Future[R]) -> R:
    while not future.done():
        wait([future], _WAKE_SECONDS)
    return future.result()
