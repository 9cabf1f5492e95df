"""The gateway's main program. It takes orders from its supervisor, and exits after the last open call."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from sealrun.base.records import encode
from sealrun.base.system import allow_many_files
from sealrun.gateway.proxy.open_call import Call, Handler, ModelHandler
from sealrun.gateway.proxy.retries import Retries
from sealrun.gateway.routes import FetchRoute, Order, Outcome, Route, Wait
from sealrun.gateway.spool import SpoolWriter

_MAX_ORDER_BYTES = 2**30


class OpenCalls:
    """The calls that this process serves. Orders to open and close them arrive on stdin."""

    def __init__(self, outcomes: int) -> None:
        self._outcomes: int | None = outcomes
        self._reached: set[str] = set()
        self._calls: dict[Path, tuple[Call, asyncio.Task[None]]] = {}
        self._handling: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        orders = asyncio.StreamReader(limit=_MAX_ORDER_BYTES)
        loop = asyncio.get_running_loop()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(orders), sys.stdin)
        # A line with no end is from a supervisor that died while writing it.
        while (line := await orders.readline()).endswith(b"\n"):
            task = asyncio.create_task(self._handle(Order.model_validate_json(line)))
            self._handling.add(task)
            task.add_done_callback(self._handling.discard)
        await asyncio.gather(*self._handling)
        outcomes, self._outcomes = self._outcomes, None
        if outcomes is not None:
            os.close(outcomes)
        for call, _ in self._calls.values():
            call.orphaned_at = time.monotonic()
        await asyncio.gather(*(serving for _, serving in self._calls.values()))

    async def _handle(self, order: Order) -> None:
        error = None
        if order.route:
            call = Call(order.route, partial(self._handler, order.route))
            try:
                await call.open()
                self._calls[order.spool] = call, asyncio.create_task(call.serve())
            except OSError as failure:
                error = str(failure)
            except ValueError:
                error = "the provider's base_url is not a valid address"
        elif order.spool in self._calls:
            call, serving = self._calls.pop(order.spool)
            call.ending.set()
            await serving
        self._notify(Outcome(number=order.number, error=error))

    def _handler(self, route: Route | FetchRoute, spool: SpoolWriter) -> Handler:
        if isinstance(route, Route):
            return ModelHandler(route, spool, Retries(route, self._reached, self._notify))
        # Most studies have no network, and need not wait for `cryptography` to load.
        from sealrun.gateway.downloads.connections import Connections

        return Connections(route, spool)

    def _notify(self, message: Outcome | Wait) -> None:
        if self._outcomes is not None:
            with suppress(BrokenPipeError):
                os.write(self._outcomes, b"\n" + encode(message) + b"\n")


def main() -> None:
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    logging.basicConfig(format="%(asctime)s %(message)s")
    allow_many_files()
    # Whatever a library prints goes to the log, and not to the supervisor.
    outcomes = os.dup(1)
    os.dup2(2, 1)
    os.chdir("/")
    # A full collection would otherwise walk all that was imported, while every stream waits.
    gc.freeze()
    asyncio.run(OpenCalls(outcomes).run())


if __name__ == "__main__":
    main()
