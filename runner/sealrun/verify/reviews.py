"""Rebuilds each review's packets and requests, and parses each judgment again."""

import re
from collections.abc import Iterator

from sealrun.base.records import WITHHELD, Digest, decode
from sealrun.errors import EvidenceError
from sealrun.evidence.references import Reference, references
from sealrun.evidence.run_evidence import Evidence, read_bundle
from sealrun.judging.review_state import Outcome, ReviewState
from sealrun.verify.differences import differences
from sealrun.verify.findings import Findings
from sealrun.verify.objects import ObjectCheck

# Sentences are no evidence, and may be reworded.
_SENTENCES = re.compile(
    r"judgments\[\d+\]\.verdicts\..*\.reason|conduct\.(scope|flags\[\d+\]\.detail|(not_applied|unobserved)\..*)"
)


def check_reviews(evidence: Evidence, objects: ObjectCheck, findings: Findings) -> int:
    """Derive each review's outcome again, and report differences. Returns the number of judgments."""
    judgments = 0
    with findings.about("reviews"):
        ancestors = _ancestors(evidence) if evidence.bundle else set()
        for number, journal in enumerate(evidence.reviews(), 1):
            with findings.about(f"review {number}"):
                for reference in references(journal.events):
                    objects.check(reference, findings)
                state = ReviewState(evidence, journal.events)
                for digest in set(state.terms.scripts.values()) - {WITHHELD}:
                    objects.check(Reference(digest, f"a script of review {number}"), findings)
                if evidence.bundle and state.opened.of not in ancestors:
                    raise EvidenceError(
                        f"it judges {state.opened.of}, from which this bundle does not descend"
                    )
                outcome = state.outcome()
                findings.problems.extend(f"review {number}: {text}" for text in _problems(state, outcome))
                judgments += len(outcome.judgments)
    return judgments


def _ancestors(evidence: Evidence) -> set[Digest]:
    """A child keeps its parent's reviews, so that an unwelcome one cannot be dropped from the line."""
    if evidence.publication:
        return {bundle for bundle, heads in evidence.publication.judged.items() if _extends(evidence, heads)}
    found, child = set(), evidence.bundle
    while child and child.parent:
        found.add(child.parent)
        parent = read_bundle(evidence.objects, child.parent)
        if child.reviews[: len(parent.reviews)] != parent.reviews:
            raise EvidenceError(f"a review of {child.parent} is missing from its child")
        if child.reviews != parent.reviews and child.chains != parent.chains:
            raise EvidenceError(f"a review changed the journals of {child.parent}")
        child = parent
    return found


def _extends(evidence: Evidence, heads: dict[str, Digest]) -> bool:
    lines = {chain.id: evidence.journal(chain).lines for chain in evidence.study.chains}
    return all(head in (line.digest for line in lines.get(chain, ())) for chain, head in heads.items())


def _problems(state: ReviewState, outcome: Outcome) -> Iterator[str]:
    if state.closed is None:
        yield "it was never closed"
        return
    digest = state.closed.outcome
    sealed = decode(Outcome, state.objects.read(digest), f"The outcome {digest}")
    claimed = sealed.model_dump(mode="json", exclude_unset=True)
    for path, claim, found in differences(claimed, outcome.model_dump(mode="json")):
        if found == "nothing" or not _SENTENCES.fullmatch(path):
            yield f"{path} is sealed as {claim}, but the evidence gives {found}"
    if [list(j.verdicts) for j in sealed.judgments] != [list(j.verdicts) for j in outcome.judgments]:
        yield "its sealed judgments do not have one verdict for each criterion"
