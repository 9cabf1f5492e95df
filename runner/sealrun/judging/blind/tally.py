"""Counts one rubric's judgments by criterion, arm and reviewer."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from sealrun.judging.blind.agreement import Scale, agreement
from sealrun.judging.blind.verdicts import allowed_values
from sealrun.judging.records import Count, Disagreement, Judgment, Summary
from sealrun.study.manifest.reviews import Criterion, Rubric

_SCORE = re.compile(r"[+-]?[0-9]{1,15}(\.[0-9]{1,15})?")

# By episode and its arm, then by reviewer.
_Given = dict[tuple[str, str], dict[str, str | None]]


def summarise(rubric: Rubric, judgments: Sequence[Judgment]) -> Summary:
    """Count one rubric's verdicts, and measure agreement. The order of `judgments` makes no difference."""
    ordered = sorted(judgments, key=lambda judgment: (judgment.episode, judgment.reviewer))
    scales = {
        f"{part}/{name}": _scale(criterion)
        for part in rubric.judges
        for name, criterion in rubric.criteria.items()
    }
    given = {key: found for key in scales if (found := _given(key, ordered))}
    units = {key: [_known(values) for values in found.values()] for key, found in given.items()}
    first, *others = set(scales.values())
    return Summary(
        counts=tuple(count for key, found in given.items() for count in _counts(key, scales[key], found)),
        agreement={key: agreement(found, scales[key]) for key, found in units.items()},
        overall=agreement((unit for found in units.values() for unit in found), None if others else first),
        disagreements=tuple(
            Disagreement(key=key, episode=episode, arm=arm, values=values)
            for key, found in given.items()
            for (episode, arm), values in found.items()
            if len(set(_known(values))) > 1
        ),
    )


def _scale(criterion: Criterion) -> Scale:
    values = allowed_values(criterion)
    if _numeric(values):
        values = sorted(values, key=Fraction)
    return Scale("ordinal" if criterion.scale else "nominal", tuple(values))


def _numeric(values: Sequence[str]) -> bool:
    return all(_SCORE.fullmatch(value) for value in values)


def _given(key: str, judgments: Sequence[Judgment]) -> _Given:
    given: _Given = {}
    for judgment in judgments:
        if key in judgment.verdicts:
            values = given.setdefault((judgment.episode, judgment.arm), {})
            values[judgment.reviewer] = judgment.verdicts[key].value
    return given


def _known(values: Mapping[str, str | None]) -> list[str]:
    return [value for value in values.values() if value is not None]


def _counts(key: str, scale: Scale, given: _Given) -> Iterator[Count]:
    groups: dict[tuple[str, str], Counter[str | None]] = {}
    for (_, arm), values in given.items():
        for reviewer, value in values.items():
            groups.setdefault((arm, reviewer), Counter())[value] += 1
    for (arm, reviewer), found in sorted(groups.items()):
        known = found.total() - found[None]
        scored = known and _numeric(scale.values)
        yield Count(
            key=key,
            arm=arm,
            reviewer=reviewer,
            values={value: found[value] for value in scale.values},
            unknown=found[None],
            pass_rate=found["pass"] / known if known and scale.level == "nominal" else None,
            mean=float(sum(Fraction(v) * found[v] for v in scale.values) / known) if scored else None,
        )
