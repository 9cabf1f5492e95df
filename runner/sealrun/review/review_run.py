"""An open review in the store: found or opened, added to, and sealed as a child bundle."""

import secrets
import threading
from itertools import count
from pathlib import Path

from sealrun.base.bundled import this_build
from sealrun.base.records import Digest, digest_of, encode, now
from sealrun.errors import InputError
from sealrun.evidence import keys
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.journals.entries import Event
from sealrun.evidence.journals.journal import Journal
from sealrun.evidence.journals.review_entries import Closed, Kind, Opened, Terms
from sealrun.evidence.run_evidence import Evidence, read_bundle
from sealrun.judging.blind.packet_ids import index_packets
from sealrun.judging.review_state import ReviewState
from sealrun.review.terms import settle_terms
from sealrun.supervisor.calls.scratch import Scratch
from sealrun.supervisor.consent import Consent, sendings


class ReviewRun:
    """One open review or audit: its journal in the store, and the state that follows from it."""

    def __init__(self, evidence: Evidence, number: int, journal: Journal) -> None:
        self.evidence, self.journal = evidence, journal
        self._prefix = keys.review_journal(evidence.run.id, number)
        key = evidence.backend.read(keys.review_key(evidence.run.id, number))
        self.state = ReviewState(evidence, journal.events, key)
        self.lock = threading.RLock()

    def record(self, event: Event) -> None:
        """Add an entry to the journal, and apply it. Thread-safe."""
        with self.lock:
            self.journal.append(self.evidence.backend, self._prefix, event)
            self.state.apply(event)

    def seal(self, catalog: Catalog) -> Digest:
        """Seal a child bundle, which is its parent with one more review.

        No score of the parent can change.
        """
        objects, run = self.evidence.objects, self.evidence.run
        if self.state.closed is None:
            with objects.batch() as batch:
                outcome = batch.put(encode(self.state.outcome().as_sealed(self.state.terms)))
            self.record(Closed(at=now(), outcome=outcome))
        while True:
            seals = catalog.seals(run.id)
            parent = read_bundle(objects, seals[-1])
            if self.journal.head in parent.reviews:
                return seals[-1]
            with objects.batch() as batch:
                for data in (self.state.key, *(line.data for line in self.journal.lines)):
                    batch.put(data)
                child = {"parent": seals[-1], "reviews": (*parent.reviews, self.journal.head)}
                digest = batch.put(encode(parent.model_copy(update=child)))
            catalog.add_seal(run, digest, after=len(seals))


def open_review(
    evidence: Evidence, scratch: Scratch, kind: Kind, added: Path | None, consent: Consent, may_open: bool
) -> ReviewRun:
    """The run's open review of this kind, or else a new one."""
    found = _find_open(evidence, kind)
    if found is None and not may_open:
        raise InputError(
            "No review is open, and a sheet fits only the review that exported it. Export a new one, "
            "and import all sheets but the last with --keep-open."
        )
    with evidence.objects.batch() as batch:
        terms, is_freezes = (
            settle_terms(evidence.study, kind, added, batch) if added or not found else (None, False)
        )
        if terms and found:
            # A review that an earlier sealrun opened keeps the rules that it was opened with.
            kept = ("versions", "retry_seconds", "completion_tokens")
            terms = terms.model_copy(update={key: getattr(found.state.terms, key) for key in kept})
        digest = batch.put(encode(terms)) if terms else None
    if terms and digest and (not is_freezes or scratch.trusts(evidence.study.digest)):
        scratch.trust(digest)
    if found and digest not in (None, found.state.opened.terms):
        raise InputError(
            f"A {kind} with other terms is open. Continue it without --with, or seal it with --close."
        )
    if found is None:
        assert terms is not None
        assert digest is not None
        _require_consent(scratch, digest, terms, consent)
        return _open(evidence, terms, digest)
    _require_consent(scratch, found.state.opened.terms, found.state.terms, consent)
    return found


def _require_consent(scratch: Scratch, digest: Digest, terms: Terms, consent: Consent) -> None:
    sends, lacking = sendings(terms.providers.values()), consent.lacks(terms.providers.values())
    if sends and lacking and not scratch.trusts(digest):
        raise InputError(
            f"These reviewers were chosen on another machine. Asking them would {'; '.join(sends)}.\n"
            f"If that is what you want, add {lacking}. Or name your own providers with --with."
        )


def _find_open(evidence: Evidence, kind: Kind) -> ReviewRun | None:
    run, backend = evidence.run.id, evidence.backend
    sealed = {journal.head for journal in evidence.reviews()}
    for number in (int(name) for name in backend.children(keys.reviews(run)) if name.isdigit()):
        journal = Journal(evidence.run_digest).catch_up(backend, keys.review_journal(run, number))
        first = journal.events[0] if journal.lines and journal.head not in sealed else None
        if isinstance(first, Opened) and first.read_terms(evidence.objects).kind == kind:
            return ReviewRun(evidence, number, journal)
    return None


def _open(evidence: Evidence, terms: Terms, digest: Digest) -> ReviewRun:
    assert evidence.bundle_digest is not None
    run, backend, key = evidence.run.id, evidence.backend, secrets.token_hex(32).encode()
    with evidence.objects.batch() as batch:
        index = index_packets(evidence, terms, key)
        packets = {id: batch.put(encode(packet)) for id, packet in index.packets.items()}
    number = next(n for n in count(1) if backend.create(keys.review_key(run, n), key))
    opened = Opened(
        at=now(),
        sealrun=this_build(),
        of=evidence.bundle_digest,
        terms=digest,
        key=digest_of(key),
        packets=packets,
    )
    journal = Journal(evidence.run_digest)
    journal.append(backend, keys.review_journal(run, number), opened)
    return ReviewRun(evidence, number, journal)
