"""A supervisor that hands blocks to the workers of a Dask cluster, and seals the run when they are done."""

import secrets
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import inf
from queue import Empty
from typing import Any

from sealrun.base.wording import counted
from sealrun.errors import InputError, NotReadyError
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.document import Results
from sealrun.supervisor.budget.allotments import Allotments
from sealrun.supervisor.distributed import worker
from sealrun.supervisor.distributed.handouts import Handouts, Lot
from sealrun.supervisor.distributed.holders import Held, holder
from sealrun.supervisor.distributed.leases import leased
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.running.chain_status import ChainStatus
from sealrun.supervisor.running.signals import on_signals
from sealrun.supervisor.running.supervisor import Ended, RunOptions, Supervisor
from sealrun.supervisor.running.work_loop import record_start

_CONNECT_SECONDS = 20
_SURVEY_SECONDS = 2


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the Dask scheduler at `address`. Raises NotReadyError if it cannot be reached."""
    try:
        from distributed import Client
    except ImportError:
        raise NotReadyError("--cluster needs Dask. Add it with: pip install distributed") from None
    if not address.strip():
        raise InputError("--cluster is empty. Give a scheduler's address, such as tcp://10.0.0.5:8786.")
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise NotReadyError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        yield client


class Coordinator(Supervisor):
    """A supervisor that makes no call itself, and has Dask's workers run the blocks.

    It reads their results from the store. What a task returns is at most a reason to pause.
    """

    def __init__(self, machine: Machine, evidence: Evidence, options: RunOptions, client: Any) -> None:
        super().__init__(machine, evidence, options)
        self._client, run = client, evidence.run.id
        self._order = worker.Order(
            secrets.token_hex(8), machine.catalog.backend.location, run, evidence.run_digest
        )
        self._allotments = Allotments(self.part.caps, evidence.study.manifest.widest_limits())
        self._slots = min(self.jobs, evidence.study.manifest.schedule.tasks_at_once or self.jobs)
        self._out = Handouts(client, self._order, machine.say)
        self._worker_count, self._next_survey = -1, 0.0

    def supervise(self) -> Ended:
        # As a part, because workers on this machine need their blocks of the same folder.
        backend, run, host = self.evidence.backend, self.evidence.run.id, self.machine.scratch.host
        with self.folder.held("coordinator"), leased(backend, run, host, self.pause_policy.pause):
            try:
                return self.carry_on()
            finally:
                self._tell_workers(worker.release)

    def _require_free(self) -> None:
        """Open calls are for the workers to adopt, and the lease has been taken."""

    def _carry_out(self, document: Results, unfinished: list[ChainStatus]) -> Ended:
        start = record_start(self.machine, self.evidence, "a cluster's coordinator", self.options.with_images)
        with on_signals(self._stop, partial(self._leave, start)):
            self._began(document)
            self._work_by_looks(unfinished, self._run_blocks)
            return self._end(start, self.pause_policy.reason or self._allotments.refusal)

    def _run_blocks(self, due: list[ChainStatus]) -> None:
        waiting, told_at = self._blocks_of({status.chain.id for status in due}), -inf
        while True:
            if time.monotonic() > self._next_survey:
                self._survey_workers()
            while waiting and len(self._out.running) < self._slots and not self.pause_policy.reason:
                sharers = min(self._slots - len(self._out.running), len(waiting))
                if (caps := self._allotments.allot(waiting[0], sharers)) is None:
                    break
                self._hand_out(Lot(waiting.popleft(), caps))
            if not self._out.running and (not self._out.held or self.pause_policy.reason):
                return
            # Again and again, since a worker that joins has not heard it, and all of them may leave.
            if self.pause_policy.reason and time.monotonic() > told_at + _SURVEY_SECONDS:
                told_at = time.monotonic()
                if not self._tell_workers(worker.stop):
                    return
            # With a timeout, so that a pause asked for by a signal is seen.
            with suppress(Empty):
                lot, future = self._out.next_ended(0.5)
                if lot and self._collect_block(lot, future):
                    waiting.appendleft(lot.block)

    def _hand_out(self, lot: Lot) -> None:
        statuses = (self.statuses[chain.id] for chain in self.part.blocks[lot.block].chains)
        if held := holder(self.evidence, statuses):
            self._out.hold(lot, held)
            self._next_survey = 0
        else:
            self._out.submit(lot)

    def _survey_workers(self) -> None:
        """Say when their number changes, and send each held block to a worker that can take it up."""
        self._next_survey = time.monotonic() + _SURVEY_SECONDS
        if self._client.status != "running":
            self.pause_policy.pause("the scheduler is gone")
            return
        try:
            present = self._client.nthreads().keys()
            hosts = self._client.run(worker.host, on_error="ignore") if self._out.held else {}
        except (OSError, RuntimeError):
            return
        if len(present) != self._worker_count:
            self._worker_count = len(present)
            has = counted(len(present), "worker") if present else "no worker. Waiting for one"
            self.machine.say(f"The cluster has {has}.")
        self._out.take_back(present)
        if not self.pause_policy.reason:
            self._out.place(hosts, has_workers=bool(present))

    def _blocks_of(self, chains: set[str]) -> deque[int]:
        """In the schedule's order, those that have begun first."""
        found = []
        for position, block in enumerate(self.part.blocks):
            statuses = [self.statuses[chain.id] for chain in block.chains]
            self._allotments.settle(position, statuses)
            if any(chain.id in chains for chain in block.chains):
                found.append((not self._allotments.has_begun(position), position))
        return deque(position for _, position in sorted(found))

    def _collect_block(self, lot: Lot, future: Any) -> bool:
        """Read what a worker did. True if the block needs another allotment."""
        position = lot.block
        if future.status != "finished":
            why = future.exception() if future.status == "error" else "the scheduler is gone"
            self.pause_policy.pause(f"the cluster could not run block {position + 1}: {why!s}")
        elif isinstance(answer := future.result(), Held):
            # It keeps its allotment, since a worker that Dask gave up on may still be spending it.
            self._out.hold(lot, answer)
            return False
        elif answer:
            self.pause_policy.pause(answer)
        chains = self.part.blocks[position].chains
        for chain in chains:
            before = self.statuses[chain.id]
            after = ChainStatus.read(self.evidence, chain)
            self.statuses[chain.id] = after
            for old, new in zip(before.episodes, after.episodes, strict=True):
                if old.status == "pending" != new.status:
                    self._finished(new)
        statuses = [self.statuses[chain.id] for chain in chains]
        self._allotments.settle(position, statuses)
        return any(status.next_step is not None for status in statuses)

    def _tell_workers(self, function: Any) -> bool:
        """False if there is none to hear it."""
        if self._client.status != "running":
            return False
        try:
            return bool(self._client.run(function, self._order.token, on_error="return"))
        except (OSError, RuntimeError):
            return False
