"""Decides when a run starts nothing new."""

import threading

from sealrun.scoring.calls import FinishedCall

FAULTS_IN_A_ROW = 3


class Brake:
    def __init__(self) -> None:
        self.reason: str | None = None
        self._faults = 0
        # Re-entrant, because a signal handler may pull the brake while the main thread is doing so.
        self._lock = threading.RLock()

    def pull(self, reason: str) -> None:
        with self._lock:
            self.reason = self.reason or reason

    def observe(self, call: FinishedCall) -> None:
        """One fault is bad luck. A refused key, or several faults in a row, would burn the whole matrix."""
        fault = call.mishap if call.mishap and call.mishap.status == "error" else None
        with self._lock:
            self._faults = self._faults + 1 if fault else 0
            if fault and call.traffic.fault == "key":
                self.pull(f"the key was refused, or its credit has run out ({fault.detail})")
            elif fault and self._faults >= FAULTS_IN_A_ROW:
                self.pull(f"{FAULTS_IN_A_ROW} calls in a row ended in a fault (the last: {fault.detail})")
