"""The auditor's whole check of one run. It needs no engine, network or key."""

from sealrun.errors import EvidenceError
from sealrun.evidence.attestations.signatures import Signers
from sealrun.evidence.attestations.timestamps import Roots
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.images import carried_images, check_archive
from sealrun.evidence.references import Reference, references
from sealrun.evidence.run_evidence import Evidence, read_bundle
from sealrun.scoring.document import EpisodeResult, Moment, Results
from sealrun.scoring.lineage import lineage
from sealrun.scoring.results import summarise, taken_on_trust
from sealrun.study.frozen.amendments import amendment
from sealrun.verify.abilities import abilities, gaps
from sealrun.verify.attestations import check_attestations
from sealrun.verify.chains import following
from sealrun.verify.contradictions.reuse import reuse_problems
from sealrun.verify.export import check_export
from sealrun.verify.findings import Findings, Verdict
from sealrun.verify.freeze import freeze_problems
from sealrun.verify.looks import check_looks
from sealrun.verify.objects import ObjectCheck
from sealrun.verify.reviews import check_reviews
from sealrun.verify.sealed import check_results
from sealrun.verify.withholding import withholding_problems


def verify(
    catalog: Catalog,
    ref: str,
    strict: bool = False,
    signers: Signers | None = None,
    roots: Roots | None = None,
) -> Verdict:
    """Check the run that a REF names. Evidence that cannot be opened gives a failed verdict.

    With `strict`, a warning or a check that cannot be made is enough to fail.
    """
    try:
        evidence = catalog.find(ref)
    except EvidenceError as error:
        return Verdict(ok=False, problems=(str(error),))
    return verify_evidence(evidence, strict, signers, roots)


def verify_evidence(
    evidence: Evidence, strict: bool = False, signers: Signers | None = None, roots: Roots | None = None
) -> Verdict:
    """Hash every object again, derive every result again, and report all that does not hold."""
    evidence.objects.forget()
    findings = Findings()
    with findings.about("withheld"):
        findings.problems.extend(withholding_problems(evidence))
    objects = ObjectCheck(evidence.objects)
    check_export(evidence, findings)
    _check_inputs(evidence, objects, findings)
    with following(evidence, objects) as finish:
        _check_freeze(evidence, findings)
        moments = _check_starts(evidence, objects, findings)
        _check_images(evidence, findings)
        _check_parent(evidence, findings)
        followed = finish()
    findings.add(followed.findings)
    episodes, call_summary = followed.episodes, followed.calls
    try:
        trusted = [episode for found in taken_on_trust(evidence).values() for episode in found]
        document = summarise(evidence, _in_order(evidence, [*episodes, *trusted]), moments)
    except EvidenceError as error:
        return Verdict(ok=False, problems=(*findings.problems, str(error)))
    _check_matrix(evidence, document, findings)
    with findings.about("reuse"):
        findings.problems.extend(reuse_problems(evidence, document))
    check_results(evidence, document, followed.unreadable, findings)
    with findings.about("looks"):
        check_looks(evidence, document, findings)
    judgments = check_reviews(evidence, objects, findings)
    attested = check_attestations(evidence, findings, signers, roots, call_summary.first_call)
    calls = [call for episode in episodes for call in episode.calls]
    findings.warnings.extend(f"{call.id}: {text}" for call in calls for text in call.warnings)
    able = None
    with findings.about("abilities"):
        if not findings.problems:
            findings.not_checkable.extend(gaps(evidence, call_summary))
            able = abilities(evidence, call_summary)
    if strict:
        findings.problems += findings.warnings + findings.not_checkable
    return Verdict(
        ok=not findings.problems,
        problems=tuple(findings.problems),
        warnings=tuple(findings.warnings),
        not_checkable=tuple(findings.not_checkable),
        run=evidence.run.id,
        bundle=evidence.bundle_digest,
        scripted=document.scripted,
        objects=objects.count,
        episodes=len(episodes),
        episodes_on_trust=len(trusted),
        published_from=evidence.bundle.parent if evidence.bundle and evidence.publication else None,
        abilities=able,
        judgments=judgments,
        attested=attested,
        pending=sum(episode.status == "pending" for episode in document.everything()),
        stopped_at_look=document.stopped_at_look,
        traced_calls=sum(call.bound is not None for call in calls),
        bound_calls=sum(call.bound is True for call in calls),
    )


def _in_order(evidence: Evidence, episodes: list[EpisodeResult]) -> list[EpisodeResult]:
    positions = {chain.id: number for number, chain in enumerate(evidence.study.chains)}
    return sorted(episodes, key=lambda episode: positions.get(episode.chain, -1))


def _check_inputs(evidence: Evidence, objects: ObjectCheck, findings: Findings) -> None:
    for digest in evidence.study.blobs():
        objects.check(Reference(digest, "frozen inputs"), findings)
    for digest in evidence.study.snapshots():
        objects.check(Reference(digest, "frozen inputs", is_snapshot=True), findings)


def _check_freeze(evidence: Evidence, findings: Findings) -> None:
    with findings.about(f"freeze {evidence.study.digest}"):
        findings.problems.extend(freeze_problems(evidence))
        amendment(evidence.study)


def _check_starts(evidence: Evidence, objects: ObjectCheck, findings: Findings) -> tuple[Moment, ...]:
    with findings.about("lineage"):
        for reference in references(event for journal in evidence.starts() for event in journal.events):
            objects.check(reference, findings)
        moments = lineage(evidence)
        if evidence.bundle and not any(moment.kind == "started" for moment in moments):
            findings.problems.append("lineage: the bundle records no start of a supervisor")
        return moments
    return ()


def _check_images(evidence: Evidence, findings: Findings) -> None:
    with findings.about("images"):
        pins = {pin.id: pin for pin in evidence.study.images()}
        for image, archive in carried_images(evidence).items():
            if image not in pins:
                raise EvidenceError(f"the run carries {image}, which its freeze does not name")
            check_archive(evidence.objects, pins[image], archive)


def _check_parent(evidence: Evidence, findings: Findings) -> None:
    if evidence.bundle is None or evidence.bundle.parent is None or evidence.publication:
        return
    with findings.about("parent"):
        parent = read_bundle(evidence.objects, evidence.bundle.parent)
        if parent.run != evidence.run_digest:
            raise EvidenceError(f"{evidence.bundle.parent} is a bundle of another run")
        for chain in evidence.study.chains:
            head = parent.chains.get(chain.id)
            if head and head not in (line.digest for line in evidence.journal(chain).lines):
                findings.problems.append(f"{chain.id}: its journal does not extend that of the parent bundle")


def _check_matrix(evidence: Evidence, document: Results, findings: Findings) -> None:
    if evidence.bundle is None:
        findings.problems.append(f"run {evidence.run.id}: it is still open, so there is no bundle to verify")
    else:
        strays = evidence.bundle.chains.keys() - {chain.id for chain in evidence.study.chains}
        findings.problems.extend(f"{chain}: the schedule has no such chain" for chain in sorted(strays))
    pending = [episode.id for episode in document.everything() if episode.status == "pending"]
    if pending and document.abandoned is not None:
        findings.warnings.append(f"the run is incomplete, with {len(pending)} pending: {document.abandoned}")
    else:
        problem = "this episode was planned, and its journal does not finish it"
        findings.problems.extend(f"{episode}: {problem}" for episode in pending)
