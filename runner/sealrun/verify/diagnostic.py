"""Keeps the verdict on an open run in that run's lineage, apart from the final one."""

from sealrun.bundled import this_build
from sealrun.errors import InputError
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.entries import Diagnostic
from sealrun.evidence.start import Start
from sealrun.records import Digest, encode, now
from sealrun.verify.findings import Verdict


def keep(catalog: Catalog, verdict: Verdict) -> Digest:
    if verdict.run is None or verdict.bundle is not None:
        raise InputError("--keep needs an open run that can be read. Save another verdict with --json.")
    evidence = catalog.open_run(verdict.run)
    with evidence.objects.batch() as batch:
        digest = batch.put(encode(verdict))
    Start(evidence, Diagnostic(at=now(), sealrun=this_build(), verdict=digest))
    return digest
