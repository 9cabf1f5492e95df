"""The few facts about a run's calls that several checks need, so that each journal is read only once."""

from collections.abc import Iterable
from datetime import datetime

from sealrun.base.records import WITHHELD
from sealrun.evidence.journals.entries import Event, Intent, Receipt
from sealrun.evidence.run_evidence import Evidence


class CallSummary:
    """When a run's first call was made, how many ended, and which were interrupted."""

    def __init__(self) -> None:
        self.first_call: datetime | None = None
        self.ended = 0
        self.interrupted: list[str] = []
        self.has_withheld_home = False

    @classmethod
    def of(cls, evidence: Evidence) -> "CallSummary":
        call_summary = cls()
        for chain in evidence.study.chains:
            call_summary.count(evidence.journal(chain).events)
        return call_summary

    def count(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Intent):
                self.first_call = min(event.at, self.first_call or event.at)
            elif isinstance(event, Receipt):
                self.ended += 1
                self.has_withheld_home |= event.home == WITHHELD
                if event.process.status is None or event.gateway == "died":
                    self.interrupted.append(event.call)
