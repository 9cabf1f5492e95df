"""A supervisor that hands blocks to the workers of a Dask cluster, and seals the run when they are done."""

import secrets
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from sealrun.errors import InputError, NotReadyError
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.document import Results
from sealrun.supervisor.budget.allotments import Allotments
from sealrun.supervisor.distributed import worker
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.running.chain_status import ChainStatus
from sealrun.supervisor.running.signals import on_signals
from sealrun.supervisor.running.supervisor import Ended, RunOptions, Supervisor
from sealrun.supervisor.running.work_loop import record_start

_CONNECT_SECONDS = 20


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

    def supervise(self) -> Ended:
        # As a part, because workers on this machine need their blocks of the same folder.
        with self.folder.held("coordinator"):
            try:
                return self.carry_on()
            finally:
                self._tell_workers(worker.release)

    def _require_free(self) -> None:
        """Open calls are for the workers to adopt, or to wait for."""

    def _carry_out(self, document: Results, unfinished: list[ChainStatus]) -> Ended:
        start = record_start(self.machine, self.evidence, "a cluster's coordinator", self.options.with_images)
        with on_signals(self._stop, partial(self._leave, start)):
            self._began(document)
            if not self._client.nthreads():
                self.machine.say("The cluster has no worker yet. Waiting for one.")
            self._work_by_looks(unfinished, self._run_blocks)
            return self._end(start, self.pause_policy.reason or self._allotments.refusal)

    def _run_blocks(self, due: list[ChainStatus]) -> None:
        waiting = self._blocks_of({status.chain.id for status in due})
        running: dict[Any, int] = {}
        ended: SimpleQueue[Any] = SimpleQueue()
        told = False
        while True:
            while waiting and len(running) < self._slots and not self.pause_policy.reason:
                caps = self._allotments.allot(waiting[0], min(self._slots - len(running), len(waiting)))
                if caps is None:
                    break
                block = waiting.popleft()
                future = self._client.submit(worker.run_block, self._order, block, caps, pure=False)
                running[future] = block
                future.add_done_callback(ended.put)
            if not running:
                return
            if self.pause_policy.reason and not told:
                told = True
                if not self._tell_workers(worker.stop):
                    return
            # With a timeout, so that a pause asked for by a signal is seen.
            with suppress(Empty):
                future = ended.get(timeout=0.5)
                block = running.pop(future)
                if self._collect_block(block, future):
                    waiting.appendleft(block)

    def _blocks_of(self, chains: set[str]) -> deque[int]:
        """In the schedule's order, those that have begun first."""
        found = []
        for position, block in enumerate(self.part.blocks):
            statuses = [self.statuses[chain.id] for chain in block.chains]
            self._allotments.settle(position, statuses)
            if any(chain.id in chains for chain in block.chains):
                found.append((not self._allotments.has_begun(position), position))
        return deque(position for _, position in sorted(found))

    def _collect_block(self, position: int, future: Any) -> bool:
        """Read what a worker did. True if the block is unfinished, as when it outgrew its allotment."""
        if future.status != "finished":
            why = future.exception() if future.status == "error" else "the scheduler is gone"
            self.pause_policy.pause(f"the cluster could not run block {position + 1}: {why!s}")
        elif reason := future.result():
            self.pause_policy.pause(reason)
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
