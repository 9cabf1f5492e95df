"""Answers a replayed container from the record of its fetches. It asks no host."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from sealrun.gateway.downloads.responses import Request, Response
from sealrun.gateway.downloads.spool import SpooledFetch


class RecordedHosts:
    """Gives the responses to one address in their order, and then the last of them again."""

    def __init__(self, fetches: Iterable[SpooledFetch]) -> None:
        self._by_address: dict[tuple[str, str], list[SpooledFetch]] = {}
        for fetch in fetches:
            self._by_address.setdefault((fetch.head.method, fetch.head.url), []).append(fetch)

    @asynccontextmanager
    async def get(self, request: Request) -> AsyncIterator[Response]:
        recorded = self._by_address.get((request.method, request.public_url), [])
        same = [each for each in recorded if each.head.variant == request.variant]
        # A body may hold the time or a random name. Headers that choose other bytes are another request.
        if not (left := same or (recorded if request.body else [])):
            yield Response(ending="unrecorded")
            return
        found = left[0]
        if len(left) > 1:
            recorded.remove(found)
        yield Response.of(found)
