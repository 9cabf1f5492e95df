"""Draws the outcomes of a study, and takes it through its looks with sealrun's own functions."""

import json
import math
import random
from collections.abc import Callable, Iterator, Mapping
from statistics import NormalDist
from types import MappingProxyType
from typing import Any, NamedTuple

from sealrun.analysis.observations import Observed
from sealrun.analysis.pairing import Slot
from sealrun.analysis.sample import Sample
from sealrun.analysis.stopping import is_settled
from sealrun.study.factors.design import named_mixes
from sealrun.study.frozen.looks import planned_looks
from sealrun.study.frozen.schedule import make_schedule
from sealrun.study.manifest.root import Manifest
from sealrun.study.measures import planned_measures

# Gives one block's value for each arm, the baseline's first. Its third argument is the task's own difficulty,
# which is standard normal. None is an error.
Draw = Callable[[random.Random, list[str], float], list[float | None]]


class Design(NamedTuple):
    """A study's outcomes and its manifest's keys, less the number of tasks."""

    draw: Draw
    keys: Mapping[str, Any] = MappingProxyType({})


def pairs(win: float, loss: float) -> Draw:
    """The second arm wins and loses this share of pairs, and ties the rest."""

    def draw(rng: random.Random, arms: list[str], task: float) -> list[float | None]:
        chance = rng.random()
        return [0, 1] if chance < win else [1, 0] if chance < win + loss else [1, 1]

    return draw


def passes(gain_of: Callable[[str], float], erring: float = 0) -> Draw:
    """A pass is the task's difficulty plus equal noise, over a threshold. With no gain, half pass.

    In the last arm, the share `erring` of the failures become errors.
    """

    def draw(rng: random.Random, arms: list[str], task: float) -> list[float | None]:
        cuts = (NormalDist(0, math.sqrt(2)).inv_cdf(0.5 + gain_of(arm)) for arm in arms)
        *others, last = (int(task + rng.gauss(0, 1) < cut) for cut in cuts)
        return [*others, None if not last and rng.random() < erring else last]

    return draw


def rare_ruin(mean: float) -> Draw:
    """Skewed: one task in ten always fails in the second arm, and the rest gain enough to give this mean."""

    def draw(rng: random.Random, arms: list[str], task: float) -> list[float | None]:
        is_ruined = task < NormalDist().inv_cdf(0.1)
        return [1, 0] if is_ruined else [int(rng.random() >= (mean + 0.1) / 0.9), 1]

    return draw


def costs(ratio: float) -> Draw:
    """Log-normal, and this many times as high in the second arm."""
    return lambda rng, arms, task: [factor * math.exp(task + rng.gauss(0, 0.5)) for factor in (1, ratio)]


def simulate(name: str, design: Design, tasks: int, count: int) -> Iterator[tuple[Sample, float]]:
    """Each study as it stands at its end, with the share of it that was run. `name` seeds it."""
    listed = [{"id": f"t{n}", "prompt": "Go.", "checks": [{"id": "c", "file": "out"}]} for n in range(tasks)]
    mixes = named_mixes(list(design.keys["factors"])) if "factors" in design.keys else ("base", "new")
    arms: dict[str, Any] = {"arms": {name: {} for name in mixes}}
    written = {"format": 1, "name": "simulated", "tasks": listed, **arms, **design.keys}
    manifest = Manifest.model_validate_json(json.dumps(written))
    schedule, measure = make_schedule(manifest), planned_measures(manifest)[manifest.analysis.primary]
    looks, names, rng = (
        planned_looks(manifest, schedule),
        list(manifest.arms),
        random.Random(f"{name} {tasks}"),
    )
    places = [
        Slot(first.tasks[0], first.id, first.tasks[0], {chain.arm: chain.id for chain in block.chains})
        for block in schedule
        for first in block.chains[:1]
    ]
    for _ in range(count):
        difficulty = {task.id: rng.gauss(0, 1) for task in manifest.tasks}
        values = {
            place.episodes[arm]: value
            for place in places
            for arm, value in zip(names, design.draw(rng, names, difficulty[place.task]), strict=True)
            if value is not None
        }
        for look in looks:
            sample = Sample(manifest, places[: look.blocks], [Observed(measure, values)], look.level)
            if look is looks[-1] or is_settled(sample, look):
                yield sample, look.share
                break
