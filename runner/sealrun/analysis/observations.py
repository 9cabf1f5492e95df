"""Each episode's value in each measure."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sealrun.judging.records import ReviewResult
from sealrun.scoring.costs.phases import add_phases
from sealrun.scoring.costs.totals import seen_usage
from sealrun.scoring.document import EpisodeResult
from sealrun.study.manifest.root import Manifest
from sealrun.study.measures import RESOURCES, Measure, directed, judged_measure, planned_measures, score_of

# A check can print any number. Past this one, sums could overflow.
_LARGEST = 1e100
_VERDICTS = {"pass": 1, "fail": 0, "passed": 1, "failed": 0}


class Observed(NamedTuple):
    """One measure, and the episodes' values in it."""

    measure: Measure
    # By episode id. An episode that is not here has no value.
    values: dict[str, float]
    # False for an audit, whose reviewers knew the arm.
    testable: bool = True

    @property
    def bounds(self) -> tuple[int, int] | None:
        """The measure's, unless a value lies outside them."""
        bounds = self.measure.bounds
        return bounds if bounds and all(bounds[0] <= v <= bounds[1] for v in self.values.values()) else None


def observe(
    manifest: Manifest, episodes: Sequence[EpisodeResult], reviews: Sequence[ReviewResult] = ()
) -> list[Observed]:
    """The values of every measure, from results and reviews. One with none is left out, except `passed`."""
    finished = [episode for episode in episodes if episode.status in ("passed", "failed", "answered")]
    planned = planned_measures(manifest)
    found = [
        Observed(measure, _usable({e.id: _value(e, measure) for e in finished if e.task in measure.tasks}))
        for name, measure in _with_unplanned(planned, episodes).items()
        if not name.startswith("review:")
    ]
    taken: set[str] = set()
    ids = {episode.id for episode in finished}
    for review in reviews:
        for measure, given, as_frozen in _judged(manifest, episodes, review):
            # Only the first review on the frozen terms has the plain name, so no later one can be primary.
            if not as_frozen or measure.name in taken:
                number = review.number
                measure = measure._replace(
                    name=f"{measure.name}@{number}", label=f"{measure.label} #{number}"
                )
            taken.add(measure.name)
            values = _usable({id: value for id, value in given.items() if id in ids})
            found.append(Observed(directed(manifest, measure), values, review.kind == "review"))
    return [each for each in found if each.values or each.measure.name == "passed"]


def _with_unplanned(planned: dict[str, Measure], episodes: Sequence[EpisodeResult]) -> dict[str, Measure]:
    """A check may print a score that it did not declare."""
    tasks: dict[str, set[str]] = {}
    for episode in episodes:
        for name in episode.measures:
            if name not in planned and name.startswith("score:"):
                tasks.setdefault(name, set()).add(episode.task)
    return planned | {
        name: Measure(name, f"{name.removeprefix('score:')} score", "higher", frozenset(tasks[name]))
        for name in sorted(tasks)
    }


def _usable(values: Mapping[str, float | None]) -> dict[str, float]:
    return {id: value for id, value in values.items() if value is not None and abs(value) <= _LARGEST}


def _value(episode: EpisodeResult, measure: Measure) -> float | None:
    name = measure.name
    if name.startswith("score:") and measure.bounds and episode.cause and episode.measures.get(name) is None:
        return measure.bounds[measure.better == "lower"]
    if name == "passed":
        return _VERDICTS.get(episode.status)
    if name not in RESOURCES:
        return episode.measures.get(name)
    if name == "seconds":
        return None if episode.seconds_missing else episode.seconds
    # What a provider's passing faults cost is in the totals, but says nothing about the arm.
    retried = add_phases([call.retried for call in episode.calls if call.retried])
    if name == "cost":
        is_known = episode.cost is not None and episode.cost_missing == retried.cost_missing
        return (episode.cost or 0) - (retried.cost or 0) if is_known else None
    parts = [getattr(seen_usage(call), name.removesuffix("_tokens")) for call in episode.calls if call.usage]
    if not parts or None in parts or episode.usage_missing > retried.usage_missing:
        return None
    total: int = sum(parts)
    return total


def _judged(
    manifest: Manifest, found: Sequence[EpisodeResult], review: ReviewResult
) -> Iterator[tuple[Measure, dict[str, float | None], bool]]:
    episodes = {episode.id: episode for episode in found}
    for name, rubric in review.rubrics.items():
        judgments = [each for each in review.judgments if each.rubric == name]
        frozen = None if rubric.added_after_freeze else getattr(manifest, review.kind).rubrics.get(name)
        if frozen:
            tasks, arms = frozen.tasks or [task.id for task in manifest.tasks], frozen.arms
        else:
            met = [
                episodes[id] for id in (*rubric.left_out, *(j.episode for j in judgments)) if id in episodes
            ]
            tasks, arms = [each.task for each in met], [each.arm for each in met]
        given: dict[tuple[str, str], dict[str, float | None]] = {}
        for judgment in judgments:
            for key, verdict in judgment.verdicts.items():
                value = _VERDICTS.get(verdict.value or "", score_of(verdict.value or ""))
                given.setdefault((key, judgment.reviewer), {})[judgment.episode] = value
        scales = {count.key: list(count.values) for count in rubric.summary.counts}
        # Where checks decided every episode, no judgment names the criteria.
        after_checks = frozen is not None and frozen.after_checks
        if frozen and after_checks:
            scales = {
                f"{part}/{key}": list(criterion.scale or ())
                for part in frozen.judges
                for key, criterion in frozen.criteria.items()
            }
        for key, scores in scales.items():
            for reviewer, who in review.reviewers.items():
                if (key, reviewer) in given or after_checks:
                    measure = judged_measure(review.kind, name, key, reviewer, scores, tasks, arms)
                    decided = _decided(directed(manifest, measure), found) if after_checks else {}
                    values = given.get((key, reviewer), {}) | decided
                    yield measure, values, bool(frozen) and not who.added_after_freeze


def _decided(measure: Measure, episodes: Sequence[EpisodeResult]) -> dict[str, float | None]:
    """The worst score for an episode that failed, and the best for one that its checks passed."""
    worst, best = (measure.bounds or (0, 1))[:: 1 if measure.better == "higher" else -1]
    return {
        each.id: best if each.status == "passed" else worst
        for each in episodes
        if each.status in ("passed", "failed") and each.task in measure.tasks and measure.covers(each.arm)
    }
