"""A request to a host, and its response, whose body is a file that several clients may read as it grows."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from yarl import URL

from sealrun.base.records import digest_of
from sealrun.evidence.fetches import Ending
from sealrun.gateway.downloads.spool import SpooledFetch
from sealrun.gateway.proxy.credentials import public_path

_CHUNK = 1 << 18
# The request's headers that choose among the bytes at one address.
_CHOOSING = ("accept", "accept-language", "range", "git-protocol")


class Request(NamedTuple):
    """What a container asked for. The names of its headers are in lower case."""

    method: str
    url: URL
    headers: dict[str, str]
    body: bytes = b""

    @property
    def public_url(self) -> str:
        return f"{self.url.origin()}{public_path(self.url.raw_path_qs)}"

    @property
    def variant(self) -> str:
        chosen = json.dumps([self.headers.get(name) for name in _CHOOSING])
        return digest_of(chosen.encode() + self.body)[-16:]


class Response:
    """It has no `ending` while it is still arriving."""

    def __init__(self, body: Path | None = None, ending: Ending | None = None) -> None:
        self.body, self.ending = body, ending
        self.status: int | None = None
        self.headers: list[tuple[str, str]] = []
        self.size = 0
        self.is_private = False
        # For the client, why it got no answer.
        self.detail = ""
        self._changed = asyncio.Event()

    @classmethod
    def of(cls, fetch: SpooledFetch) -> "Response":
        response = cls(fetch.response, fetch.head.ending)
        response.status, response.headers = fetch.head.status, list(fetch.head.headers.items())
        response.size = fetch.response.stat().st_size if fetch.response else 0
        response.is_private = fetch.head.is_private
        return response

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def begin(self) -> None:
        while not (self.size or self.ending):
            await self._changed.wait()

    async def chunks(self) -> AsyncIterator[bytes]:
        """A client that has its last byte may leave at once. So that byte waits until the body is whole."""
        if self.body is None:
            return
        held_back = 1 if self.header("content-length") else 0
        with self.body.open("rb", buffering=0) as file:
            while (
                left := self.size - file.tell() - (0 if self.ending else held_back)
            ) > 0 or not self.ending:
                if left > 0:
                    yield file.read(min(left, _CHUNK))
                else:
                    await self._changed.wait()


class Source(Protocol):
    """Where one container's responses come from: the hosts themselves, or a record."""

    def get(self, request: Request) -> AbstractAsyncContextManager[Response]:
        """The response's file is there until the block ends."""
