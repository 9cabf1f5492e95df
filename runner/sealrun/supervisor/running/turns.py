"""Lets chains work in the order of the schedule, a few at a time."""

import threading


class Turns:
    """Chains are numbered from 0. Each has its turn once all but `jobs` - 1 of those before it have ended."""

    def __init__(self, jobs: int) -> None:
        self._granted = jobs
        self._changed = threading.Condition()

    def is_due(self, number: int) -> bool:
        return number < self._granted

    def wait(self, number: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_due(number))

    def pass_on(self) -> None:
        """Called once by each chain, when it has ended."""
        with self._changed:
            self._granted += 1
            self._changed.notify_all()
