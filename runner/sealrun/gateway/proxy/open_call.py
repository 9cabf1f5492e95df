"""One call's listener and spool, from opening to closing."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from typing import Protocol

from aiohttp import web

from sealrun.actors.registry import traffic_rules
from sealrun.gateway.providers.interface import Provider
from sealrun.gateway.providers.live import LiveProvider
from sealrun.gateway.providers.recorded import RecordedProvider
from sealrun.gateway.providers.scripted import ScriptedProvider
from sealrun.gateway.proxy.retries import Retries
from sealrun.gateway.proxy.server import Proxy
from sealrun.gateway.routes import Listening, Live, Recorded, Route, Upstream
from sealrun.gateway.spool import SpoolWriter
from sealrun.gateway.transports.listener import listen

_POLL_SECONDS = 0.1
# A longer gap between two polls, in which the process did no work, means that it was stopped or starved.
_STALL_SECONDS = 2
_log = logging.getLogger(__name__)


class Handler(Protocol):
    """Serves the connections of one container."""

    @property
    def extension(self) -> float:
        """The seconds by which it has moved the call's deadline."""

    async def start(self) -> None:
        """Start listening."""

    async def stop(self) -> None:
        """End all connections. Nothing is written to the spool afterwards."""


class ModelHandler:
    """Serves a call's model requests."""

    def __init__(self, route: Route, spool: SpoolWriter, retries: Retries) -> None:
        self._route, self._retries = route, retries
        others = {model: _provider(each, route.cli) for model, each in route.other_providers.items()}
        self._proxy = Proxy(route, _provider(route.provider, route.cli), spool, retries, others)
        self._server = web.Server(
            self._proxy.handle, handler_cancellation=True, access_log=None, auto_decompress=False
        )

    @property
    def extension(self) -> float:
        return self._retries.extension

    async def start(self) -> None:
        self._stop_listening = await listen(self._route.transport, self._route.address, self._server)

    async def stop(self) -> None:
        self._stop_listening()
        await self._proxy.stop()
        for connection in self._server.connections:
            connection.force_close()


class Call:
    """One call that the gateway serves. It ends when told to, or by itself if the supervisor has died."""

    def __init__(self, route: Listening, handler: Callable[[SpoolWriter], Handler]) -> None:
        self._route, self._make_handler = route, handler
        self._idle_seconds = _idle_clock()
        self._started_at: float | None = None
        self.orphaned_at: float | None = None
        self.ending = asyncio.Event()

    async def open(self) -> None:
        self._spool = await asyncio.to_thread(SpoolWriter, self._route.spool)
        try:
            self._handler = self._make_handler(self._spool)
            await self._handler.start()
        except (OSError, ValueError):
            await asyncio.to_thread(self._spool.close)
            raise

    async def serve(self) -> None:
        """Returns when the call is over and its spool is final."""
        self._idle_seconds = _idle_clock()
        self._poll()
        await self.ending.wait()
        self._note_stall()
        await self._handler.stop()
        if self._spool.failure:
            _log.error("%s could not be written: %s", self._route.spool, self._spool.failure)
        try:
            await asyncio.to_thread(self._spool.close)
        except OSError as error:
            _log.error("%s could not be closed: %s", self._route.spool, error)

    def _poll(self) -> None:
        if self.ending.is_set():
            return
        self._note_stall()
        if self._is_over():
            self.ending.set()
        else:
            # At whole multiples of the interval, so that all calls share one waking of the loop.
            loop = asyncio.get_running_loop()
            loop.call_later(_POLL_SECONDS - loop.time() % _POLL_SECONDS, self._poll)

    def _note_stall(self) -> None:
        before, self._idle_seconds = self._idle_seconds, _idle_clock()
        if (gap := self._idle_seconds - before) > _STALL_SECONDS:
            self._spool.note_stall(gap)

    def _is_over(self) -> bool:
        route, moment = self._route, time.monotonic()
        # Asked first, so that a file that appears between the two looks is not taken for a dangling link.
        claimed = self._started_at is None and os.path.lexists(route.started_file)
        if claimed and os.path.exists(route.started_file):
            self._started_at = moment
        if self._spool.is_unwanted():
            return True
        if self.orphaned_at is None:
            return False
        if all(map(os.path.exists, (route.status_file, *route.services_status_files))):
            return True
        if self._started_at is None:
            return claimed or moment > self.orphaned_at + route.grace_seconds
        return moment > self._started_at + route.seconds + self._handler.extension + route.grace_seconds


def _idle_clock() -> float:
    """Stands still while the process works, so that an actor cannot make a stall with a huge request."""
    return time.monotonic() - time.process_time()


def _provider(upstream: Upstream, cli: str | None) -> Provider:
    if isinstance(upstream, Live):
        return LiveProvider(upstream)
    if isinstance(upstream, Recorded):
        return RecordedProvider(upstream, traffic_rules(cli))
    return ScriptedProvider(upstream.script, cli)
