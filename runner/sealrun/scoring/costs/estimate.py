"""What a trial suggests that the whole study would use."""

import math
from collections.abc import Callable, Sequence

from sealrun.scoring.document import EpisodeResult, Estimate, Projection
from sealrun.study.frozen.frozen_study import FrozenStudy

_AMOUNTS: dict[str, Callable[[EpisodeResult], float | None]] = {
    "input_tokens": lambda e: e.usage.input if e.usage and not e.usage_missing else None,
    "output_tokens": lambda e: e.usage.output if e.usage and not e.usage_missing else None,
    "cost": lambda e: None if e.cost_missing else e.cost,
    "seconds": lambda e: (
        None
        if e.seconds is None or e.seconds_missing
        else e.seconds + sum(r.seconds or 0 for r in e.check_runs)
    ),
}


def estimate(study: FrozenStudy, episodes: Sequence[EpisodeResult]) -> Estimate:
    """Blocks with an error or a pending episode are left out, since they stopped short."""
    number_of = {chain.id: n for n, block in enumerate(study.blocks) for chain in block.chains}
    blocks: dict[int, list[EpisodeResult]] = {}
    for episode in episodes:
        blocks.setdefault(number_of[episode.chain], []).append(episode)
    whole = [found for found in blocks.values() if all(e.status not in ("error", "pending") for e in found)]
    planned = len(study.freeze.schedule)
    totals = {name: _project(whole, amount, planned) for name, amount in _AMOUNTS.items()}
    return Estimate(
        blocks=len(whole), planned_blocks=planned, concurrency=study.manifest.schedule.concurrency, **totals
    )


def _project(
    blocks: Sequence[Sequence[EpisodeResult]], amount: Callable[[EpisodeResult], float | None], planned: int
) -> Projection | None:
    amounts = [[amount(episode) for episode in block] for block in blocks]
    known = [math.fsum(filter(None, block)) for block in amounts if None not in block]
    if not known:
        return None
    return Projection(
        expected=math.fsum(known) / len(known) * planned, low=min(known) * planned, high=max(known) * planned
    )
