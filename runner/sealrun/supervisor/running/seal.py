"""Seals a run. The bundle is a function of the journals alone, so two sealers write the same bytes."""

import logging

from sealrun.base.records import Digest, encode
from sealrun.evidence.bundle import Bundle
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.journals.journal import Journal
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.document import Results
from sealrun.scoring.results import as_sealed
from sealrun.store.objects.interface import ObjectWriter

_log = logging.getLogger(__name__)


def seal(catalog: Catalog, evidence: Evidence, document: Results) -> Digest:
    """Store the run's journals and results as a bundle, and return its digest."""
    with evidence.objects.batch() as batch:
        journals = ((chain.id, evidence.journal(chain)) for chain in evidence.study.chains)
        bundle = Bundle(
            run=batch.put(evidence.run_data),
            parent=evidence.seals[-1] if evidence.seals else None,
            chains={chain: _store(batch, journal) for chain, journal in journals if journal.lines},
            starts=tuple(_store(batch, journal) for journal in evidence.starts()),
            reviews=evidence.review_heads,
            results=batch.put(encode(as_sealed(document))),
        )
        digest = batch.put(encode(bundle))
    # Whoever abandons a run is done with it, so the next `run` starts another in any case.
    if document.abandoned is None:
        catalog.expect_report(evidence.run.id, after=len(evidence.seals))
    _log.info("Sealing run %s as %s", evidence.run.id, digest)
    return catalog.add_seal(evidence.run, digest, after=len(evidence.seals))


def _store(batch: ObjectWriter, journal: Journal) -> Digest:
    for line in journal.lines:
        batch.put(line.data)
    return journal.head
