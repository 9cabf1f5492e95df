"""Finds where a bundle contradicts itself, though each digest and score in it holds."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sealrun.base.records import Digest
from sealrun.errors import EvidenceError
from sealrun.evidence.journals.entries import Event, Intent, Recovered, Started
from sealrun.evidence.journals.journal import Journal
from sealrun.evidence.journals.review_entries import Answered, Opened
from sealrun.evidence.run_evidence import Evidence
from sealrun.study.frozen.schedule import Chain
from sealrun.verify.contradictions.receipts import Receipts, exchange_contradictions
from sealrun.verify.contradictions.run_record import record_contradictions
from sealrun.verify.contradictions.times import Stamp, Times, stamp
from sealrun.verify.findings import Contradiction, Findings


@dataclass
class Seen:
    """What `finish` needs to know of the chains."""

    chains: set[str] = field(default_factory=set)
    # The calls that were made, among those that a supervisor says it recovered.
    recovered: set[str] = field(default_factory=set)
    # By digest, the time of each entry of a chain. Only reviews need it.
    entries: dict[Digest, Stamp] = field(default_factory=dict)

    def add(self, later: "Seen") -> None:
        self.chains |= later.chains
        self.recovered |= later.recovered
        self.entries |= later.entries


class ContradictionCheck:
    """Give it each chain, and then call `finish`. What cannot be read is for the other checks to report.

    A contradiction is a problem, unless an honest run can cause it, or the bundle is of the first release:
    that had no such checks, and what it sealed verifies for good. Then it is a warning.
    """

    def __init__(self, evidence: Evidence, findings: Findings, seen: Seen) -> None:
        self._evidence, self._findings, self._seen = evidence, findings, seen
        starts: list[list[Event]] = []
        with suppress(EvidenceError):
            starts = [journal.events for journal in evidence.starts()]
        events = [event for start in starts for event in start]
        self._times = Times(evidence.run.created, starts)
        self._hosts = {event.host for event in events if isinstance(event, Started)}
        self._recovered = {event.call for event in events if isinstance(event, Recovered)}

    def chain(self, chain: Chain, journal: Journal) -> None:
        events = journal.events
        intents = [event for event in events if isinstance(event, Intent)]
        self._seen.chains.add(chain.id)
        if self._evidence.review_heads:
            what = "the end of the run that it judges"
            self._seen.entries |= {line.digest: stamp(what, line.event.at) for line in journal.lines}
        self._note(Receipts(self._evidence, chain).contradictions(events))
        if self._evidence.is_reused(chain):
            # Its calls belong to the starts and hosts of another run.
            self._note(self._times.of_reused_chain(chain.id, events))
            return
        self._seen.recovered |= self._recovered.intersection(intent.call.id for intent in intents)
        self._note(self._times.of_chain(chain.id, events))
        # The starts of an open run were read first, and another may have come since.
        if self._hosts and self._evidence.bundle:
            self._note(
                Contradiction(f"{intent.call.id}: it was made on a host on which no supervisor started")
                for intent in intents
                if intent.host not in self._hosts
            )

    def finish(self) -> None:
        run, freeze = self._evidence.run, self._evidence.study.freeze
        self._note(Contradiction(f"run {run.id}: {text}") for text in record_contradictions(run, freeze))
        self._note(self._times.of_starts())
        if self._seen.chains.issuperset(chain.id for chain in self._evidence.study.chains):
            self._note(
                Contradiction(f"lineage: it recovers the call {call}, which was never made")
                for call in sorted(self._recovered - self._seen.recovered)
            )
        self._note(self._reviews())

    def _reviews(self) -> Iterator[Contradiction]:
        evidence = self._evidence
        for number, journal in enumerate(evidence.reviews(), 1):
            name, events = f"review {number}", journal.events
            judged = evidence.at(events[0].of).bundle if events and isinstance(events[0], Opened) else None
            ends = (self._seen.entries.get(head) for head in (judged.chains.values() if judged else ()))
            yield from self._times.of_review(name, max(filter(None, ends), default=None), events)
            sent = (each for event in events if isinstance(event, Answered) for each in event.attempts)
            yield from exchange_contradictions(name, sent, evidence.publication is not None)

    def _note(self, found: Iterable[Contradiction]) -> None:
        findings, is_released = self._findings, self._evidence.study.freeze.rules.scoring == 1
        with suppress(EvidenceError):
            for text, excuse in found:
                if excuse:
                    findings.warnings.append(f"{text}. In an honest run, that means that {excuse}")
                else:
                    (findings.warnings if is_released else findings.problems).append(text)
