"""Spreads work that is all Python over the machine's cores, by forking.

The standard pools need threads and semaphores, hang if a limit on processes stops them halfway, and leave
their workers behind a parent that was killed.
"""

import gc
import logging
import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, Generic, NoReturn, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Beyond this, what is done before and after takes most of the time, and each process costs memory.
_MOST = 8
# Many more than there are cores, so that none waits long for the last. A share's number fits in a byte.
_SHARES = 48
_log = logging.getLogger(__name__)


def usable_cores() -> int:
    """How many processes to use. It is 1 where a fork is not safe: off Linux, or beside other threads."""
    is_alone = os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1
    return min(len(os.sched_getaffinity(0)), _MOST) if is_alone and hasattr(os, "memfd_create") else 1


@contextmanager
def on_cores(work: Callable[[Sequence[T]], R], items: Sequence[T]) -> Iterator[Callable[[], list[R] | None]]:
    """Start `work` on successive shares of the items, in copies of this process. Only results are sent back.

    The block is given a function that waits for them. It returns None if there is only one core, or if
    anything failed: the caller then does the work itself, and so meets any error as it would have.
    """
    with ExitStack() as stack:
        forks = None
        if len(items) > 1 and (cores := usable_cores()) > 1:
            size = -(-len(items) // _SHARES)
            try:
                forks = _Forks(
                    stack, work, [items[at : at + size] for at in range(0, len(items), size)], cores
                )
            except OSError:
                # There is no descriptor or process to spare, and the caller needs those that were taken.
                stack.close()
        yield forks.results if forks else lambda: None


class _Forks(Generic[T, R]):
    """Each takes the number of a share from one pipe, and puts it in another once its result is written."""

    def __init__(
        self, stack: ExitStack, work: Callable[[Sequence[T]], R], shares: list[Sequence[T]], cores: int
    ) -> None:
        self._work, self._shares = work, shares
        # Files in memory, so that no process waits for its result to be read.
        self._files = [stack.enter_context(os.fdopen(os.memfd_create("result"), "r+b")) for _ in shares]
        due, to_do = _pipe(stack)
        with to_do:
            to_do.write(bytes(range(len(shares))))
        self._done, tell = _pipe(stack)
        with tell:
            for _ in range(cores):
                if (pid := os.fork()) == 0:
                    self._serve(due, tell)
                stack.callback(_end, pid)

    def _serve(self, due: BinaryIO, tell: BinaryIO) -> NoReturn:
        try:
            # If the parent dies, the next write then fails.
            self._done.close()
            # A collection would touch, and so copy, every page that is shared with the parent.
            gc.freeze()
            with suppress(Exception):
                while number := due.read(1):
                    with self._files[number[0]] as file:
                        pickle.dump(self._work(self._shares[number[0]]), file)
                    tell.write(number)
            # After a failure, the others would do the rest in vain.
            due.read()
        finally:
            os._exit(0)

    def results(self) -> list[R] | None:
        found: dict[int, R] = {}
        while number := self._done.read(1):
            with self._files[number[0]] as file:
                file.seek(0)
                found[number[0]] = pickle.load(file)
        is_whole = len(found) == len(self._shares)
        _log.debug("Other processes %s their work", "did" if is_whole else "could not do")
        return [found[number] for number in sorted(found)] if is_whole else None


def _pipe(stack: ExitStack) -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return stack.enter_context(os.fdopen(reading, "rb", 0)), stack.enter_context(os.fdopen(writing, "wb", 0))


def _end(pid: int) -> None:
    # A program that ignores SIGCHLD has no children to wait for.
    with suppress(ChildProcessError):
        if os.waitpid(pid, os.WNOHANG)[0] == 0:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
