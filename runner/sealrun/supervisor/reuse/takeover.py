"""Copies a reused chain's journal into the run, when that chain's turn comes."""

from functools import cached_property

from sealrun.errors import EvidenceError
from sealrun.evidence.bundle import Bundle
from sealrun.evidence.journals.journal import Journal
from sealrun.evidence.run_evidence import Evidence, read_bundle
from sealrun.study.frozen.schedule import Chain


class Takeover:
    """Writes the journals of a run's reused chains, from what was stored before the run was opened."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    @cached_property
    def _source(self) -> Bundle:
        # Read only when needed: a sealed run that was pulled from elsewhere can be retried without it.
        assert self._evidence.run.reuse is not None
        return read_bundle(self._evidence.objects, self._evidence.run.reuse.bundle)

    def copy(self, chain: Chain) -> None:
        """Link the same events to this run's record. It goes on from wherever a kill left it."""
        evidence, source, prefix = self._evidence, self._source, self._evidence.prefix(chain)
        head = source.chains.get(chain.id, source.run)
        events = Journal.sealed(evidence.objects, source.run, head).events
        journal = Journal(evidence.run_digest).catch_up(evidence.backend, prefix)
        if journal.events != events[: len(journal.lines)]:
            raise EvidenceError(f"{chain.id}: its journal is not that of the bundle that it is reused from.")
        for event in events[len(journal.lines) :]:
            journal.append(evidence.backend, prefix, event)
