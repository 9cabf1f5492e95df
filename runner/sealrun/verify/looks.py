"""Checks that a run stopped at a planned look if, and only if, its results said so."""

from sealrun.analysis.stopping import stops_at
from sealrun.evidence.journals.entries import Retry, Started
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.document import Results
from sealrun.study.frozen.looks import planned_looks
from sealrun.verify.findings import Findings


def check_looks(evidence: Evidence, document: Results, findings: Findings) -> None:
    """Take each look again. `document` was computed from the evidence."""
    study, stop = evidence.study, document.stopped_at_look
    looks = planned_looks(study.manifest, study.blocks)
    if len(looks) < 2 or evidence.bundle is None or document.diagnostic or document.abandoned is not None:
        return
    for look in looks[: stop or -1]:
        is_settled = stops_at(study, look, document.episodes)
        if look.number == stop and not is_settled:
            findings.problems.append(f"look {stop}: the run stopped here, but its results do not allow that")
        elif look.number != stop and is_settled and not _may_have_passed(evidence, look.blocks):
            findings.problems.append(f"look {look.number}: its results end the run, but the run went on")
    for episode in (episode for episode in document.everything() if episode.status == "skipped"):
        if episode.chain in evidence.bundle.chains:
            findings.problems.append(f"{episode.id}: it counts as skipped, but its chain had begun")


def _may_have_passed(evidence: Evidence, blocks: int) -> bool:
    """Shards take no looks, and a look saw an error where a later retry has put a score."""
    starts = (event for journal in evidence.starts() for event in journal.events)
    journals = (evidence.journal(chain) for block in evidence.study.blocks[:blocks] for chain in block.chains)
    return any(
        isinstance(event, Started) and (event.part or "").startswith("shard") for event in starts
    ) or any(isinstance(event, Retry) for journal in journals for event in journal.events)
