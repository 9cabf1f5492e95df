"""Checks signatures and timestamps against whom the auditor trusts, and tells proofs from claims."""

from datetime import datetime

from sealrun.base.records import Digest
from sealrun.errors import EvidenceError
from sealrun.evidence.attestations.attachments import attached
from sealrun.evidence.attestations.signatures import Signers, can_check, is_signature_of
from sealrun.evidence.attestations.timestamps import Roots, stated_time
from sealrun.evidence.run_evidence import Evidence
from sealrun.verify.findings import Attested, Findings


def check_attestations(
    evidence: Evidence,
    findings: Findings,
    signers: Signers | None,
    roots: Roots | None,
    first_call: datetime | None,
) -> Attested:
    """Check the signatures and timestamps, add their problems to `findings`, and say what holds."""
    check = _Check(evidence, findings)
    on_freeze = check.signatures("freeze", evidence.study.digest, signers)
    on_bundle = check.signatures("bundle", evidence.bundle_digest, signers) if evidence.bundle_digest else ()
    # A bundle names its freeze by digest, so the freeze needs no signature of its own.
    if signers and not on_bundle:
        findings.problems.append(f"signatures: nobody in {signers.path} has signed this bundle")
    stamped_at = check.timestamps(roots)
    if stamped_at and first_call and stamped_at > first_call:
        findings.warnings.append(
            f"timestamps: the freeze was stamped at {_shown(stamped_at)}, after the first call at "
            f"{_shown(first_call)}, so it is not shown to have come before the results"
        )
    check.receipts()
    if first_call:
        check.claims.append(f"The first call was made at {_shown(first_call)}, by the operator's clock.")
    return Attested(
        freeze_signed_by=on_freeze,
        bundle_signed_by=on_bundle,
        unchecked_signatures=check.unchecked,
        stamped_at=stamped_at,
        first_call=first_call,
        claims=(*check.claims, "No run of this study went unreported."),
    )


class _Check:
    def __init__(self, evidence: Evidence, findings: Findings) -> None:
        self._backend, self._freeze, self._findings = evidence.backend, evidence.study.digest, findings
        self.unchecked = 0
        self.claims: list[str] = []

    def signatures(self, what: str, subject: Digest, signers: Signers | None) -> tuple[str, ...]:
        principals: set[str] = set()
        with self._findings.about("signatures"):
            for name, data in attached(self._backend, subject, "sig"):
                if signers and (found := signers.principals(subject, data)):
                    principals.update(found)
                elif can_check() and not is_signature_of(subject, data):
                    self._findings.problems.append(f"signatures: {name} is no signature of this {what}")
                else:
                    self.unchecked += 1
        return tuple(sorted(principals))

    def timestamps(self, roots: Roots | None) -> datetime | None:
        """The earliest that holds."""
        proved: list[datetime] = []
        objections: list[str] = []
        with self._findings.about("timestamps"):
            for name, data in attached(self._backend, self._freeze, "tsr"):
                with self._findings.about(f"timestamps: {name}"):
                    at = stated_time(self._freeze, data)
                    if objection := roots.objection(self._freeze, data) if roots else "unchecked":
                        objections.append(objection)
                        self.claims.append(
                            f"The freeze existed by {_shown(at)}, says a timestamp that no given root backs."
                        )
                    else:
                        proved.append(at)
            if roots and not proved:
                why = "; ".join(objections) or "it has none"
                raise EvidenceError(f"no timestamp of the freeze holds under {roots.path}: {why}")
        return min(proved, default=None)

    def receipts(self) -> None:
        with self._findings.about("receipts"):
            for name, _ in attached(self._backend, self._freeze, "receipt"):
                self.claims.append(f"A CI job saw the freeze, says the unchecked receipt {name}.")


def _shown(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
