"""Runs fewer calls at once while the provider keeps limiting the rate, and says why things are slow."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sealrun.gateway.routes import Wait

# This many rate limits within the window halve the calls. After a window with none, one more may run.
LIMITS_IN_WINDOW = 3
WINDOW_SECONDS = 60
_SECONDS_BETWEEN_NOTES = 15


class Throttle:
    """Limits how many calls run at once. It is thread-safe, and never stops a call that has started."""

    def __init__(
        self, say: Callable[[str], None] = lambda text: None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._say, self._clock = say, clock
        self._changed = threading.Condition()
        # None while the rate is not being limited.
        self.most: int | None = None
        self._running = self._peak = 0
        self._limits: deque[float] = deque(maxlen=LIMITS_IN_WINDOW)
        self._calm_since = self._noted_at = float("-inf")

    def note(self, wait: Wait) -> None:
        """Hear that the gateway is waiting to retry a request. Repeated rate limits halve the calls."""
        with self._changed:
            moment = self._clock()
            if moment - self._noted_at >= _SECONDS_BETWEEN_NOTES:
                self._noted_at = moment
                self._say(f"Asking again in {wait.seconds:.1f} s, because {wait.reason}")
            if not wait.rate_limited:
                return
            self._calm_since = moment
            self._limits.append(moment)
            is_sustained = len(self._limits) == LIMITS_IN_WINDOW and moment - self._limits[0] < WINDOW_SECONDS
            # A lower number has no effect until enough of the running calls have ended.
            if is_sustained and 1 < self._running <= (self.most or self._running):
                self._limits.clear()
                self.most = self._running // 2
                self._say(f"The provider keeps limiting the rate, so calls now run {self.most} at a time.")

    @contextmanager
    def slot(self, is_stopping: Callable[[], object]) -> Iterator[None]:
        """Waits for room to make a call, or until `is_stopping`."""
        with self._changed:
            self._recover()
            while self.most is not None and self._running >= self.most and not is_stopping():
                self._changed.wait(0.5)
                self._recover()
            self._running += 1
            self._peak = max(self._peak, self._running)
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _recover(self) -> None:
        if self.most is not None and self._clock() - self._calm_since >= WINDOW_SECONDS:
            self._calm_since = self._clock()
            self._say(f"The provider's rate limit has eased, so calls now run {self.most + 1} at a time.")
            self.most = self.most + 1 if self.most + 1 < self._peak else None
