"""Keeps a run within its budget: which blocks may start, and how much each call is allowed."""

import math
import threading
from collections import deque
from collections.abc import Iterable

from sealrun.evidence.capture import Allowance
from sealrun.scoring.costs.allowances import LEAST, UNITS, full_allowance, spent_by
from sealrun.scoring.document import CallResult
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.manifest.limits import Limits
from sealrun.supervisor.running.assigned_blocks import AssignedBlocks
from sealrun.supervisor.running.chain_status import ChainStatus


class _Block:
    def __init__(self) -> None:
        self.spent = dict.fromkeys(UNITS, 0.0)
        # Its chains that this supervisor has yet to leave.
        self.waiting: set[str] = set()
        self.begun = False


class Ledger:
    """Admits blocks and gives each call its allowance, within the budget.

    It is thread-safe. Every figure is summed from receipts and open allowances, so a restart changes none.
    """

    def __init__(
        self,
        study: FrozenStudy,
        statuses: Iterable[ChainStatus],
        jobs: int,
        part: AssignedBlocks | None = None,
    ) -> None:
        """`statuses` are those of the part's chains. By default the part is the whole run."""
        part = part or AssignedBlocks.whole(study)
        self._limits, self._jobs = study.manifest.widest_limits(), jobs
        self._at_once = study.manifest.schedule.tasks_at_once or math.inf
        self._caps = part.caps
        self._block_of: dict[str, _Block] = {}
        for block in part.blocks:
            self._block_of |= dict.fromkeys((chain.id for chain in block.chains), _Block())
        self._queue = deque(dict.fromkeys(self._block_of.values()))
        self._spent = dict.fromkeys(UNITS, 0.0)
        self._costliest: dict[str, float] | None = None
        self._running: set[_Block] = set()
        self._open: dict[str, Allowance] = {}
        self._admitted: set[str] = set()
        self._changed = threading.Condition()
        # Why something could not be started.
        self.refusal: str | None = None
        for status in statuses:
            self._add_chain(status)
        for begun in {block for block in self._block_of.values() if block.begun}:
            self._update_block(begun)

    def has_begun(self, chain: str) -> bool:
        return self._block_of[chain].begun

    def admit(self, chain: str) -> bool:
        """Wait until the chain's block may start. Returns False if the budget has no room for it.

        A block starts only if the budget can be expected to see it through, so that arms stay paired.
        """
        block = self._block_of[chain]
        with self._changed:
            while not block.begun and ((short := self._shortfall()) or self._must_queue(block)):
                if short and (not self._running or self.refusal):
                    self.refusal = self.refusal or f"its budget of {short} has no room for another block"
                    return False
                self._changed.wait(1)
            block.begun = True
            self._admitted.add(chain)
            self._running.add(block)
            self._changed.notify_all()
            return True

    def _must_queue(self, block: _Block) -> bool:
        """Blocks start in the schedule's order, whichever thread wakes first."""
        while self._queue and (self._queue[0].begun or not self._queue[0].waiting):
            self._queue.popleft()
        is_next = self._at_once == math.inf or self._queue[0] is block
        return not is_next or len(self._running) >= self._at_once

    def allow(self, chain: str, limits: Limits | None = None) -> Allowance | None:
        """The call's `limits`, by default the study's, or less if the budget has less, or None."""
        with self._changed:
            # An open call whose chain has no thread yet will not end while we wait.
            while self._is_tight() and not self._admitted.isdisjoint(self._open):
                self._changed.wait(1)
            allowed = dict(full_allowance(limits or self._limits))
            sharers = max(1, min(self._jobs, sum(len(b.waiting) for b in self._running)) - len(self._open))
            for unit in self._caps:
                if (free := self._free(unit)) < LEAST[unit]:
                    self.refusal = self.refusal or f"its budget of {unit} is spent"
                    return None
                share = min(free, max(self._ample(unit), free / sharers), allowed[unit] or math.inf)
                allowed[unit] = int(share) if unit in ("requests", "tokens") else share
            self._open[chain] = Allowance(**allowed)
            return self._open[chain]

    def _is_tight(self) -> bool:
        """If so, a call waits for open ones to hand back what they did not use, and is not cut short."""
        return any(self._free(unit) < self._ample(unit) for unit in self._caps)

    def _ample(self, unit: str) -> float:
        limit = getattr(full_allowance(self._limits), unit) or math.inf
        return max(LEAST[unit], min(limit, 2 * self._costliest[unit] if self._costliest else math.inf))

    def settle(self, chain: str, call: CallResult) -> None:
        """Replace the allowance of the chain's open call with what that call used."""
        with self._changed:
            self._open.pop(chain, None)
            self._charge(chain, call)
            self._changed.notify_all()

    def leave(self, chain: str) -> None:
        """Note that this supervisor has stopped working on the chain."""
        block = self._block_of[chain]
        with self._changed:
            # A call that is still open here has met a fault, and the run is pausing.
            self._open.pop(chain, None)
            block.waiting.discard(chain)
            if block.begun:
                self._update_block(block)
            self._changed.notify_all()

    def _add_chain(self, status: ChainStatus) -> None:
        if status.is_reused:
            return
        chain, block = status.chain.id, self._block_of[status.chain.id]
        calls = [call for episode in status.episodes for call in episode.calls]
        block.begun = block.begun or bool(calls or status.open)
        if status.next_step is not None:
            block.waiting.add(chain)
        if status.open:
            self._open[chain] = status.open.allowance
        for call in calls:
            self._charge(chain, call)

    def _charge(self, chain: str, call: CallResult) -> None:
        for unit, amount in spent_by(call, self._limits).items():
            self._spent[unit] += amount
            self._block_of[chain].spent[unit] += amount

    def _update_block(self, block: _Block) -> None:
        if block.waiting:
            self._running.add(block)
        else:
            self._running.discard(block)
            self._costliest = {
                unit: max(block.spent[unit], (self._costliest or {}).get(unit, 0)) for unit in UNITS
            }

    def _free(self, unit: str) -> float:
        held = sum(getattr(allowance, unit) or 0 for allowance in self._open.values())
        return float(self._caps[unit] - self._spent[unit] - held)

    def _shortfall(self) -> str | None:
        """The unit of the budget that has no room for another block, if any.

        Each block is expected to cost what the costliest has. Until one has ended, they run one at a time.
        """
        if self._costliest is None:
            return next(iter(self._caps), None) if self._running else None
        for unit, cap in self._caps.items():
            to_come = sum(max(0, self._costliest[unit] - block.spent[unit]) for block in self._running)
            if self._spent[unit] + to_come + self._costliest[unit] > cap:
                return unit
        return None
