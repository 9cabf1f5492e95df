"""Checks that what a run's record says of reuse agrees with its schedule and its journals."""

from collections.abc import Iterator

from sealrun.evidence.reuse import SCORED
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.document import Results
from sealrun.scoring.results import sealed_episodes


def reuse_problems(evidence: Evidence, document: Results) -> Iterator[str]:
    """Each way in which the run cannot be one that `--reuse` made."""
    if (reuse := evidence.run.reuse) is None:
        return
    study = evidence.study
    if sorted([*reuse.chains, *reuse.not_reused]) != sorted(chain.id for chain in study.chains):
        yield "reuse: the run's record does not say of each chain, once, whether it is reused"
    if len(study.manifest.arms) > 1 and not reuse.variants:
        yield "reuse: the run's record counts no variant, not even its own"
    copied = set()
    for chain in filter(evidence.is_reused, study.chains):
        if entries := len(evidence.journal(chain).lines):
            copied.add(chain.id)
            if entries != (taken := reuse.chains[chain.id]):
                yield f"{chain.id}: it was reused with {taken} entries, but its journal has {entries}"
    claims = sealed_episodes(evidence)
    for episode in document.everything():
        if episode.reused_from and episode.id in claims and not claims[episode.id].reused_from:
            yield f"{episode.id}: it is reused, but the sealed results leave out its reused_from"
        if episode.chain in copied and episode.status not in SCORED:
            yield f"{episode.id}: it is reused, though it has no score"
