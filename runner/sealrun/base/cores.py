"""Spreads work that is all Python over the machine's cores, by forking."""

import gc
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Beyond this, what is done before and after takes most of the time, and each process costs memory.
_MOST = 8
# Many more than there are cores, so that none waits long for the last.
_SHARES = 48
_work: Callable[[int], Any]
_log = logging.getLogger(__name__)


def usable_cores() -> int:
    """How many processes to use. It is 1 where a fork is not safe: off Linux, or beside other threads."""
    is_alone = os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1
    return min(len(os.sched_getaffinity(0)), _MOST) if is_alone else 1


@contextmanager
def on_cores(work: Callable[[Sequence[T]], R], items: Sequence[T]) -> Iterator[Callable[[], list[R] | None]]:
    """Start `work` on successive shares of the items, in copies of this process. Only results are sent back.

    The block is given a function that waits for them. It returns None if there is only one core, or if
    anything failed: the caller then does the work itself, and so meets any error as it would have.
    """
    if len(items) < 2 or (cores := usable_cores()) < 2:
        yield lambda: None
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    size = -(-len(items) // _SHARES)
    shares = [items[at : at + size] for at in range(0, len(items), size)]

    def results() -> list[R] | None:
        is_whole = len(futures) == len(shares) and not any(future.exception() for future in futures)
        _log.debug("%d processes %s their work", cores, "did" if is_whole else "could not do")
        return [future.result() for future in futures] if is_whole else None

    pool, futures = None, []
    try:
        # A sandbox may have no semaphores, or allow no more processes.
        with suppress(OSError, NotImplementedError, RuntimeError):
            pool = ProcessPoolExecutor(cores, get_context("fork"), _begin, (lambda n: work(shares[n]),))
            futures = [pool.submit(_do, number) for number in range(len(shares))]
        yield results
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    # A collection would touch, and so copy, every page that is shared with the parent.
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(number: int) -> Any:
    return _work(number)
