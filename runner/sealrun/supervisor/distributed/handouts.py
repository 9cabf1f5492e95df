"""The blocks that a coordinator has handed out, and those that wait for the machine that began them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple

from sealrun.base.records import now
from sealrun.supervisor.distributed import worker
from sealrun.supervisor.distributed.holders import Held


class Lot(NamedTuple):
    """A block by its position, and the most that it may spend."""

    block: int
    caps: dict[str, float]


class Handouts:
    """Gives blocks to Dask, and sends one that is held to a worker that can take it up."""

    def __init__(self, client: Any, order: worker.Order, say: Callable[[str], None]) -> None:
        self._client, self._order, self._say = client, order, say
        self.running: dict[Any, Lot] = {}
        self.held: dict[int, tuple[Lot, Held]] = {}
        self._ended: SimpleQueue[Any] = SimpleQueue()
        # Those of the running blocks that only certain workers may take.
        self._pinned: dict[Any, tuple[list[str], Held]] = {}
        self._told_of: set[Held] = set()

    def submit(self, lot: Lot, workers: Sequence[str] = ()) -> Any:
        future = self._client.submit(worker.run_block, self._order, *lot, pure=False, workers=workers or None)
        self.running[future] = lot
        future.add_done_callback(self._ended.put)
        return future

    def hold(self, lot: Lot, held: Held) -> None:
        self.held[lot.block] = lot, held

    def next_ended(self, seconds: float) -> tuple[Lot | None, Any]:
        """A task that has ended, with its block unless that was taken back. Raises Empty if none does."""
        future = self._ended.get(timeout=seconds)
        self._pinned.pop(future, None)
        return self.running.pop(future, None), future

    def take_back(self, present: Collection[str]) -> None:
        """Hold again each block whose own workers have all left."""
        for future, (workers, held) in list(self._pinned.items()):
            if not any(each in present for each in workers) and not future.done():
                self.hold(self.running.pop(future), held)
                del self._pinned[future]
                future.cancel()

    def place(self, hosts: Mapping[str, str], has_workers: bool) -> None:
        """`hosts` has the machine of each worker.

        A block's own machine comes first even after the deadline, since only that has the call's evidence.
        """
        for lot, held in list(self.held.values()):
            if own := [address for address, host in hosts.items() if host == held.host]:
                del self.held[lot.block]
                self._pinned[self.submit(lot, own)] = own, held
            elif now() > held.until and has_workers:
                del self.held[lot.block]
                self.submit(lot)
            elif held not in self._told_of:
                self._told_of.add(held)
                self._say(
                    f"Block {lot.block + 1} was begun on a worker that was lost. It waits for a worker on "
                    f"that machine until {held.until:%H:%M:%S} UTC, and then its episode counts as "
                    "interrupted."
                )
