"""Deals a run's budget out to blocks that run elsewhere, and takes back what they did not use."""

from collections.abc import Iterable, Mapping

from sealrun.scoring.allowances import LEAST, spent_by
from sealrun.study.manifest import Limits
from sealrun.supervisor.survey import Standing

Amounts = dict[str, float]


class Allotments:
    """What is spent and what is allotted never add up to more than the caps. Blocks go by position."""

    def __init__(self, caps: Mapping[str, float], limits: Limits) -> None:
        self._caps, self._limits = caps, limits
        self._spent: dict[int, Amounts] = {}
        # For each block in progress, the most that it may spend in all.
        self._held: dict[int, Amounts] = {}
        self._dearest: Amounts | None = None
        self.refusal: str | None = None

    def settle(self, block: int, standings: Iterable[Standing]) -> None:
        chains = list(standings)
        calls = [spent_by(call, self._limits) for s in chains for e in s.episodes for call in e.calls]
        spent = self._spent[block] = {unit: sum(call[unit] for call in calls) for unit in self._caps}
        self._held.pop(block, None)
        if all(standing.next_step is None for standing in chains):
            self._dearest = {u: max(spent[u], (self._dearest or {}).get(u, 0)) for u in self._caps}

    def allot(self, block: int, sharers: int) -> Amounts | None:
        """None if the block must wait for others to end, or, with none in progress, can never start."""
        allotted = {}
        for unit, cap in self._caps.items():
            own = self._spent[block][unit]
            free = cap - sum(self._held.get(n, spent)[unit] for n, spent in self._spent.items())
            # Until one block has ended nothing is known of their cost, so they run one at a time.
            ample = cap if self._dearest is None else 2 * self._dearest[unit]
            needed = 0 if self._dearest is None or own else self._dearest[unit]
            if self._held and (self._dearest is None or free < max(ample, LEAST[unit])):
                return None
            if free < max(needed, LEAST[unit]):
                self.refusal = f"its budget of {unit} has no room for another block"
                return None
            allotted[unit] = own + min(free, max(ample, free / sharers))
        self._held[block] = allotted
        return allotted
