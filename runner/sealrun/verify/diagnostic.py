"""Keeps the verdict on an open run in that run's lineage, apart from the final one."""

from sealrun.base.bundled import this_build
from sealrun.base.records import Digest, encode, now
from sealrun.errors import InputError
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.journals.entries import Diagnostic
from sealrun.evidence.journals.start import Start
from sealrun.verify.findings import Verdict


def keep(catalog: Catalog, verdict: Verdict) -> Digest:
    """Record a verdict in the open run that it is about. Raises InputError for any other verdict."""
    if verdict.run is None or verdict.bundle is not None:
        raise InputError("--keep needs an open run that can be read. Save another verdict with --json.")
    evidence = catalog.open_run(verdict.run)
    with evidence.objects.batch() as batch:
        digest = batch.put(encode(verdict))
    Start(evidence, Diagnostic(at=now(), sealrun=this_build(), verdict=digest))
    return digest
