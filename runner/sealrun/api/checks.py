"""Checks a bundle: offline, or by running its checks or its actors again, which alone loads Docker."""

from pathlib import Path

from sealrun.api.context import Context
from sealrun.base.bundled import this_build
from sealrun.base.records import Digest, encode, now
from sealrun.errors import InputError
from sealrun.evidence.attestations.signatures import Signers
from sealrun.evidence.attestations.timestamps import Roots
from sealrun.evidence.journals.entries import Diagnostic
from sealrun.evidence.journals.start import Start
from sealrun.evidence.run_evidence import Evidence
from sealrun.publish.publish import with_derivation
from sealrun.replay.document import Difference as Difference
from sealrun.replay.document import Replayed as Replayed
from sealrun.verify import bundle
from sealrun.verify.findings import Verdict

verify_evidence = bundle.verify_evidence


def verify(context: Context, ref: str, strict: bool, signers: Path | None, roots: Path | None) -> Verdict:
    """Check a bundle offline. Evidence that does not hold gives a verdict with problems, and no error."""
    trusted = Signers(signers) if signers else None, Roots(roots) if roots else None
    return bundle.verify(context.catalog(), ref, strict, *trusted)


def derive_again(context: Context, verdict: Verdict, ref: str, original: str) -> Verdict:
    """Add to a published bundle's verdict whether redacting its original gives the same digest."""
    verdict = with_derivation(verdict, context.evidence(ref), context.evidence(original))
    if verdict.derived:
        context.say(f"Deriving it again from {verdict.published_from} gives the same digest.")
    return verdict


def recheck(context: Context, verdict: Verdict, ref: str, trust: bool) -> Verdict:
    """Add to a verdict whether the command checks give the same outcomes when they are run again."""
    from sealrun.replay.recheck import recheck

    with context.machine() as machine:
        return recheck(machine, context.evidence(ref), verdict, trust)


def replay(context: Context, evidence: Evidence, jobs: int | None, trust: bool) -> Replayed:
    """Run the real actors again on the recorded exchanges, and compare. It changes nothing."""
    from sealrun.replay.replay import replay

    with context.machine() as machine:
        return replay(machine, evidence, jobs, trust)


def keep(context: Context, verdict: Verdict) -> Digest:
    """Record a verdict in the open run that it is about. Raises InputError for any other verdict."""
    if verdict.run is None or verdict.bundle is not None:
        raise InputError("--keep needs an open run that can be read. Save another verdict with --json.")
    evidence = context.catalog().open_run(verdict.run)
    with evidence.objects.batch() as batch:
        digest = batch.put(encode(verdict))
    Start(evidence, Diagnostic(at=now(), sealrun=this_build(), verdict=digest))
    return digest
