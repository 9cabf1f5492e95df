"""Writes the journal of one start: of a supervisor, or of a command that leaves a note in a run."""

import threading
from itertools import count

from sealrun.evidence import keys
from sealrun.evidence.journals.entries import Event
from sealrun.evidence.journals.journal import Journal
from sealrun.evidence.run_evidence import Evidence


class Start:
    """Opens the run's next start journal with the event `first`, and adds notes to it. Thread-safe."""

    def __init__(self, evidence: Evidence, first: Event) -> None:
        self._backend, self._journal = evidence.backend, Journal(evidence.run_digest)
        self._lock = threading.RLock()
        prefixes = (keys.start_journal(evidence.run.id, n) for n in count(len(evidence.starts()) + 1))
        self._prefix = next(
            prefix for prefix in prefixes if self._journal.claim(self._backend, prefix, first)
        )

    def note(self, event: Event) -> None:
        with self._lock:
            self._journal.append(self._backend, self._prefix, event)
