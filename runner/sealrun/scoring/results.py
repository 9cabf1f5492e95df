"""Every number of a run, from its frozen study and its journals."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sealrun.evidence.reading import Evidence
from sealrun.scoring.chain import ChainState
from sealrun.scoring.document import ArmResult, EpisodeResult, Results
from sealrun.wire.usage import add_usage


def results(evidence: Evidence) -> Results:
    study = evidence.study
    states = (ChainState(study, chain, evidence.journal(chain).events) for chain in study.chains)
    return summarise(evidence, (episode.result() for state in states for episode in state.episodes))


def summarise(evidence: Evidence, found: Iterable[EpisodeResult]) -> Results:
    study, episodes = evidence.study, tuple(found)
    arms = {
        arm: _arm([episode for episode in episodes if episode.arm == arm], study.is_scripted(arm))
        for arm in study.manifest.arms
    }
    return Results(
        run=evidence.run.id,
        study=study.manifest.name,
        question=study.manifest.question,
        state="sealed" if evidence.bundle else "open",
        freeze=study.digest,
        bundle=evidence.bundle_digest,
        baseline=study.manifest.baseline or next(iter(arms)),
        scripted=any(arm.scripted for arm in arms.values()),
        earlier_runs=evidence.run.earlier,
        episodes=episodes,
        arms=arms,
    )


def as_sealed(document: Results) -> Results:
    """The form that a bundle holds, which cannot name the bundle's own digest."""
    return document.model_copy(update={"state": "sealed", "bundle": None})


def _arm(episodes: Sequence[EpisodeResult], scripted: bool) -> ArmResult:
    counts = Counter(episode.status for episode in episodes)
    calls = [call for episode in episodes for call in episode.calls]
    return ArmResult(
        planned=len(episodes),
        passed=counts["passed"],
        failed=counts["failed"],
        answered=counts["answered"],
        error=counts["error"],
        pending=counts["pending"],
        scripted=scripted,
        calls=len(calls),
        usage=add_usage(call.usage for call in calls if call.usage),
        usage_missing=sum(call.usage_missing for call in calls),
    )
