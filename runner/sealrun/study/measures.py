"""The measures that a study can have, with their directions, bounds and tasks."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from sealrun.study.manifest.root import Manifest


Better = Literal["higher", "lower"]

_REPLY_KINDS = ("clarifications", "preference_corrections", "format_corrections")
_UNITS = {
    "units": "units",
    "repeated_units_in_chain": "units repeated in the chain",
    "repeated_units_from_prior": "units repeated from before",
}
_FITS = {
    "zero_reply_fit": "zero-reply fit",
    "first_submission_fit": "first-submission fit",
    "final_fit": "final fit",
}
# Each reward of a check with `rewards` is the measure `score:NAME`.
REWARD = "score:reward"
RESOURCES = ("input_tokens", "output_tokens", "seconds", "cost")


class Measure(NamedTuple):
    """Something that is measured in each episode of `tasks`, and compared between arms."""

    name: str
    label: str
    better: Better
    tasks: frozenset[str]
    bounds: tuple[int, int] | None = None
    is_share: bool = False
    # Empty for all.
    arms: frozenset[str] = frozenset()

    def covers(self, arm: str) -> bool:
        return not self.arms or arm in self.arms


def planned_measures(manifest: Manifest) -> dict[str, Measure]:
    """Every measure that the study will have, by name."""
    found = (*_of_episodes(manifest), *_of_reviews(manifest))
    return {each.name: directed(manifest, each) for each in found if each.tasks}


def directed(manifest: Manifest, measure: Measure) -> Measure:
    """The measure, made better when lower if `analysis.lower_is_better` lists it."""
    # A later review of the same criterion has the same direction.
    is_lower = measure.name.partition("@")[0] in manifest.analysis.lower_is_better
    return measure._replace(better="lower") if is_lower else measure


def judged_measure(
    kind: str,
    rubric: str,
    key: str,
    reviewer: str,
    scores: Collection[str],
    tasks: Iterable[str],
    arms: Iterable[str],
) -> Measure:
    """The measure that one reviewer's verdicts on one criterion give.

    `key` is PART/CRITERION. `scores` are those of its scale, and none if it is pass or fail.
    """
    numbers = [number for number in map(score_of, scores) if number is not None]
    part, _, criterion = key.partition("/")
    return Measure(
        name=f"{kind}:{rubric}/{key}/{reviewer}",
        label=f"{criterion} of the {part.replace('_', ' ')} ({rubric} {kind} by {reviewer})",
        better="higher",
        tasks=frozenset(tasks),
        bounds=(min(numbers), max(numbers)) if numbers else (0, 1),
        is_share=not numbers,
        arms=frozenset(arms),
    )


def score_of(text: str) -> int | None:
    """The whole number that a verdict spells, or None."""
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,15}", text) else None


def _of_episodes(manifest: Manifest) -> Iterator[Measure]:
    tasks = manifest.tasks
    with_user = frozenset(task.id for task in tasks if manifest.user and task.user)
    corrected = frozenset(task.id for task in tasks if any(check.correction for check in task.checks))
    # Where a review has the last word, an episode can fail but cannot pass.
    judged = frozenset(t.id for t in tasks if (t.deciding_checks or t.id in with_user) and not t.judged_by)
    yield Measure("passed", "pass rate", "higher", judged, (0, 1), is_share=True)
    scored: dict[str, list[str]] = {}
    ends: dict[str, set[tuple[int, ...] | None]] = {}
    for task in tasks:
        for check in (check for check in task.checks if check.score):
            scored.setdefault(check.id, []).append(task.id)
            ends.setdefault(check.id, set()).add(check.bounds or None)
    for id, own in scored.items():
        values = [value for each in ends[id] for value in each or ()]
        bounds = None if None in ends[id] else (min(values), max(values))
        yield Measure(f"score:{id}", f"{id} score", "higher", frozenset(own), bounds)
    rewarded = frozenset(task.id for task in tasks if any(check.rewards for check in task.checks))
    if rewarded:
        # Only a check's run shows which other rewards it names, unless the analysis has named them.
        plan = manifest.analysis
        named = (plan.primary, *plan.lower_is_better, *(plan.decision.guards if plan.decision else ()))
        for name in dict.fromkeys(each for each in (REWARD, *named) if each.startswith("score:")):
            label = "reward" if name == REWARD else f"{name.removeprefix('score:')} score"
            owners = rewarded.union(scored.get(name.removeprefix("score:"), ()))
            yield Measure(name, label, "higher", owners, (0, 1))
    measured: dict[str, list[str]] = {}
    for task in tasks:
        for check in (check for check in task.checks if not check.counts):
            measured.setdefault(check.id, []).append(task.id)
    for id, own in measured.items():
        yield Measure(f"check:{id}", f"check {id}", "higher", frozenset(own), (0, 1), is_share=True)
    most = min(manifest.limits.replies, manifest.limits.calls - 1)
    topics = len(manifest.user.criteria) if manifest.user else 0
    yield Measure("replies", "replies", "lower", with_user | corrected, (0, most))
    yield from (Measure(name, label, "higher", with_user, (0, 1), True) for name, label in _FITS.items())
    yield from (Measure(name, name.replace("_", " "), "lower", with_user, (0, most)) for name in _REPLY_KINDS)
    yield Measure("check_corrections", "check corrections", "lower", corrected, (0, most))
    yield Measure("unsent_replies", "unsent replies", "lower", with_user | corrected, (0, 1))
    yield from (
        Measure(name, label, "lower", with_user, (0, most * topics)) for name, label in _UNITS.items()
    )
    every = frozenset(task.id for task in tasks)
    for name in RESOURCES if manifest.prices else RESOURCES[:-1]:
        label = f"cost ({manifest.currency})" if name == "cost" else name.replace("_", " ")
        yield Measure(name, label, "lower", every)


def _of_reviews(manifest: Manifest) -> Iterator[Measure]:
    for name, rubric in manifest.review.rubrics.items():
        tasks = frozenset(rubric.tasks or (task.id for task in manifest.tasks))
        for part in rubric.judges:
            for key, criterion in rubric.criteria.items():
                for reviewer in manifest.review.reviewers:
                    scores = criterion.scale or ()
                    yield judged_measure(
                        "review", name, f"{part}/{key}", reviewer, scores, tasks, rubric.arms
                    )
