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
    """Call `first` at the first Ctrl-C or SIGTERM and `second` at the next, with the signal's name.

    Later signals are ignored, and the earlier handlers are put back. Off the main thread it does nothing.
    """
    handlers = [first, second]

    def handle(number: int, frame: FrameType | None) -> None:
        if handlers:
            handlers.pop(0)(signal.Signals(number).name)

    # Only the main thread may set handlers.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    # A handler that a program set from C reads as None, and could not be put back.
    earlier = {n: signal.signal(n, handle) for n in numbers if signal.getsignal(n) is not None}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def in_threads(work: Callable[[T], R], items: Iterable[T], jobs: int) -> list[R]:
    """Do `work` on each item, `jobs` at a time, and return the results in the order of the items.

    It waits a moment at a time, because Python runs a signal's handler only when the main thread is awake.
    A signal does not wake it if another thread receives the signal, or if it comes just before a wait.
    """
    pool = ThreadPoolExecutor(jobs)
    try:
        return [result_of(future) for future in [pool.submit(work, item) for item in items]]
    finally:
        pool.shutdown(cancel_futures=True)


def result_of(future: Future[R]) -> R:
    """Wait for a future, and stay open to signals meanwhile."""
    while not future.done():
        wait([future], _WAKE_SECONDS)
    return future.result()
