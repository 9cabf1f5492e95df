"""Ctrl-C and SIGTERM stop a run without losing a call."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from sealrun.supervisor.brake import Brake


@contextmanager
def braking_on_signals(brake: Brake, say: Callable[[str], None]) -> Iterator[None]:
    def handle(number: int, frame: FrameType | None) -> None:
        brake.pull(f"stopped by {signal.Signals(number).name}")
        say("Starting nothing new, and letting the open calls finish.")

    # Only the main thread may set handlers.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
