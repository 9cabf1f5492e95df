"""One call's listener and spool, from opening to closing."""

import asyncio
import logging
import os
import time

from aiohttp import web

from sealrun.actors.registry import traffic_rules
from sealrun.gateway.providers.interface import Provider
from sealrun.gateway.providers.live import LiveProvider
from sealrun.gateway.providers.recorded import RecordedProvider
from sealrun.gateway.providers.scripted import ScriptedProvider
from sealrun.gateway.proxy.retries import Retries
from sealrun.gateway.proxy.server import Proxy
from sealrun.gateway.routes import Live, Recorded, Route, Upstream
from sealrun.gateway.spool import SpoolWriter
from sealrun.gateway.transports.listener import listen

_POLL_SECONDS = 0.1
# A longer gap between two polls, in which the process did no work, means that it was stopped or starved.
_STALL_SECONDS = 2
_log = logging.getLogger(__name__)


class Call:
    """One call that the gateway serves. It ends when told to, or by itself if the supervisor has died."""

    def __init__(self, route: Route, retries: Retries) -> None:
        self._route, self._retries = route, retries
        self._idle_seconds = _idle_clock()
        self._started_at: float | None = None
        self.orphaned_at: float | None = None
        self.ending = asyncio.Event()

    async def open(self) -> None:
        route = self._route
        provider = _provider(route.provider, route.cli)
        self._spool = await asyncio.to_thread(SpoolWriter, route.spool)
        self._proxy = Proxy(route, provider, self._spool, self._retries)
        self._server = web.Server(
            self._proxy.handle, handler_cancellation=True, access_log=None, auto_decompress=False
        )
        try:
            self._stop_listening = await listen(route.transport, route.address, self._server)
        except OSError:
            await asyncio.to_thread(self._spool.close)
            raise

    async def serve(self) -> None:
        """Returns when the call is over and its spool is final."""
        self._idle_seconds = _idle_clock()
        self._poll()
        await self.ending.wait()
        self._note_stall()
        self._stop_listening()
        await self._proxy.stop()
        for connection in self._server.connections:
            connection.force_close()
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
        if os.path.exists(route.status_file):
            return True
        if self._started_at is None:
            return claimed or moment > self.orphaned_at + route.grace_seconds
        return moment > self._started_at + route.seconds + self._retries.extension + route.grace_seconds


def _idle_clock() -> float:
    """Stands still while the process works, so that an actor cannot make a stall with a huge request."""
    return time.monotonic() - time.process_time()


def _provider(upstream: Upstream, cli: str | None) -> Provider:
    if isinstance(upstream, Live):
        return LiveProvider(upstream)
    if isinstance(upstream, Recorded):
        return RecordedProvider(upstream, traffic_rules(cli))
    return ScriptedProvider(upstream.script, cli)
