"""Decides when a run starts nothing new."""

import threading

from sealrun.scoring.calls import FinishedCall
from sealrun.study.manifest import Budget

FAULTS_IN_A_ROW = 3


class Brake:
    def __init__(self, budget: Budget) -> None:
        self.reason: str | None = None
        self._budget = budget
        self._faults = 0
        self._pulled = threading.Event()
        # Re-entrant, because a signal handler may pull the brake while the main thread is doing so.
        self._lock = threading.RLock()

    def pull(self, reason: str) -> None:
        with self._lock:
            self.reason = self.reason or reason
            self._pulled.set()

    def sleep(self, seconds: float) -> None:
        """Ends early if the brake is pulled."""
        self._pulled.wait(seconds)

    def observe(self, call: FinishedCall, counts: bool) -> None:
        """One fault is bad luck. A refused key, or several faults in a row, would burn the whole matrix.

        A fault does not count if a retry is still to come, or if it is the crash being recovered from.
        """
        fault = call.mishap if call.mishap and call.mishap.status == "error" else None
        with self._lock:
            self._faults = self._faults + counts if fault else 0
            if fault and call.traffic.fault == "key":
                self.pull(f"the key was refused, or its credit has run out ({fault.detail})")
            elif fault and self._faults >= FAULTS_IN_A_ROW:
                self.pull(f"{FAULTS_IN_A_ROW} calls in a row ended in a fault (the last: {fault.detail})")
            elif (self._budget.cost and call.traffic.cost_missing) or (
                self._budget.tokens and call.traffic.usage_missing
            ):
                self.pull(f"the usage or the cost of {call.call.id} is unknown, so the budget cannot be kept")
