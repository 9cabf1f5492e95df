"""Ctrl-C and SIGTERM stop a run without losing a call."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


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
