"""Serving one call's requests. Every byte is in the spool before it is passed on."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from aiohttp import web

from sealrun.evidence.capture import Ending, ExchangeHead, Refusal, Usage
from sealrun.gateway.admission import RefusedError, admit
from sealrun.gateway.asides import answer_aside
from sealrun.gateway.credentials import public_headers, public_path
from sealrun.gateway.live import HOP_HEADERS
from sealrun.gateway.provider import Answer, BrokenOffError, Provider, Question
from sealrun.gateway.routes import Route
from sealrun.gateway.spool import Entry, SpoolWriteError, SpoolWriter
from sealrun.records import now
from sealrun.wire.encoding import MAX_BODY_BYTES
from sealrun.wire.exchange import MAX_REQUEST_BYTES, OWN_CODE, read_reply
from sealrun.wire.formats import FORMATS, format_of

# Refusals cost the actor nothing, so without these it could fill the disk with them.
MAX_REFUSALS = 100
MAX_REFUSED_BYTES = 2**20
# Claude Code runs the tool of a cut response and asks again, without end.
MAX_CUTS = 5
# With `location`, the actor's own client would follow a redirect and send its request again.
_UNRETURNED = (*HOP_HEADERS, "location")


class Proxy:
    def __init__(self, route: Route, provider: Provider, spool: SpoolWriter) -> None:
        self._route, self._provider, self._spool = route, provider, spool
        self._requests = 0
        self._cuts = 0
        self._usages: list[Usage | None] = []
        self._flowing: set[Entry] = set()
        self._refusals: Counter[Refusal] = Counter()
        self._handlers: set[asyncio.Task[object]] = set()
        self._stopped = False

    async def stop(self) -> None:
        """Ends the exchanges in progress. Nothing is written to the spool afterwards."""
        self._stopped = True
        for handler in self._handlers:
            handler.cancel()
        await asyncio.gather(*self._handlers, return_exceptions=True)

    async def handle(self, client: web.BaseRequest) -> web.StreamResponse:
        head = ExchangeHead(
            method=client.method,
            path=public_path(client.raw_path),
            started=now(),
            request_headers=public_headers(client.headers.items()),
        )
        handler = asyncio.current_task()
        if self._stopped or handler is None:
            return _error(head, 503, "closed", "This call has ended.")
        self._handlers.add(handler)
        try:
            return await self._serve(client, head)
        except SpoolWriteError as error:
            return _error(head, 507, "spool", f"sealrun cannot record this exchange: {error}.")
        finally:
            self._handlers.discard(handler)

    async def _serve(self, client: web.BaseRequest, head: ExchangeHead) -> web.StreamResponse:
        body = await _read_body(client)
        if aside := answer_aside(head, body):
            return web.Response(body=aside, content_type="application/json")
        try:
            if self._cuts >= MAX_CUTS:
                raise RefusedError("faults", f"the provider broke off {MAX_CUTS} responses in a row")
            question = admit(self._route, head, body, self._requests, self._usages_so_far())
        except RefusedError as refused:
            return self._refuse(head, body, refused)
        entry = self._spool.begin(head, body)
        self._requests += 1
        self._flowing.add(entry)
        try:
            return await _Passage(client, entry).run(self._provider, question)
        finally:
            self._flowing.discard(entry)
            self._cuts = self._cuts + 1 if entry.head.ending == "cut" else 0
            self._usages += self._usage_of(entry)

    def _usages_so_far(self) -> list[Usage | None]:
        # A client may act on the end marker, and ask again, before that exchange has ended here.
        return self._usages + [usage for entry in self._flowing for usage in self._usage_of(entry) if usage]

    def _usage_of(self, entry: Entry) -> list[Usage | None]:
        """Nothing for a request that the provider turned down, or where no limit needs it."""
        allowance = self._route.allowance
        if (allowance.tokens is None and allowance.cost is None) or (entry.head.status or 0) >= 300:
            return []
        return [read_reply(entry.head, bytes(entry.response)).usage]

    def _refuse(self, head: ExchangeHead, body: bytes, refused: RefusedError) -> web.Response:
        detail = str(refused)
        text = _error_body(head, refused.status, refused.refusal, detail)
        self._refusals[refused.refusal] += 1
        if self._refusals[refused.refusal] == MAX_REFUSALS:
            detail += " Later refusals of this kind are not recorded."
        if len(body) > MAX_REFUSED_BYTES:
            detail += f" Only its first {MAX_REFUSED_BYTES} bytes are recorded."
        if self._refusals[refused.refusal] <= MAX_REFUSALS:
            verdict = {"ending": "refused", "refusal": refused.refusal, "status": refused.status}
            head = head.model_copy(update={**verdict, "detail": detail})
            self._spool.begin(head, body[:MAX_REFUSED_BYTES]).add(text)
        return web.Response(status=refused.status, body=text, content_type="application/json")


class _Passage:
    """One admitted exchange, from its recorded request to its ending."""

    def __init__(self, client: web.BaseRequest, entry: Entry) -> None:
        self._client, self._entry = client, entry
        self._response = web.StreamResponse()
        self._started = time.monotonic()

    async def run(self, provider: Provider, question: Question) -> web.StreamResponse:
        try:
            try:
                async with provider.ask(question) as answer:
                    await self._pass_on(answer)
            except BrokenOffError as error:
                if self._entry.head.status is None:
                    self._end("unreachable", str(error))
                    return _error(question.head, 502, "unreachable", str(error))
                self._end("cut", str(error))
            except ConnectionError:
                self._end("abandoned")
            except asyncio.CancelledError:
                with suppress(SpoolWriteError):
                    self._end("abandoned")
                raise
        except SpoolWriteError:
            if not self._response.prepared:
                raise
            self._hang_up()
        if self._entry.head.ending != "complete":
            self._hang_up()
        return self._response

    async def _pass_on(self, answer: Answer) -> None:
        self._entry.update(
            status=answer.status, response_headers=answer.headers, first_byte_seconds=self._elapsed()
        )
        self._response.set_status(answer.status)
        self._response.headers.update({k: v for k, v in answer.headers.items() if k not in _UNRETURNED})
        await self._response.prepare(self._client)
        async for chunk in answer.chunks:
            if len(self._entry.response) + len(chunk) > MAX_BODY_BYTES:
                raise BrokenOffError(f"The response is larger than {MAX_BODY_BYTES // 2**20} MiB.")
            if chunk:
                self._entry.add(chunk)
                await self._response.write(chunk)
        self._end("complete")

    def _end(self, ending: Ending, detail: str | None = None) -> None:
        entry = self._entry
        if entry.head.ending != "open":
            return
        if ending != "complete":
            reply = read_reply(entry.head, bytes(entry.response))
            # Once the end marker or a failure has come, it does not matter that the actor hung up.
            if reply.finished or (ending == "abandoned" and reply.error is not None):
                ending, detail = "complete", None
        entry.update(ending=ending, detail=detail, seconds=self._elapsed())

    def _hang_up(self) -> None:
        """Closes without the last chunk, which is how the client learns that the body is not whole."""
        if self._client.transport is not None:
            self._client.transport.close()

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._started, 6)


async def _read_body(client: web.BaseRequest) -> bytes:
    """Stops soon after the size limit."""
    if client.headers.get("expect", "").lower() == "100-continue" and client.transport is not None:
        client.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()
    while len(body) <= MAX_REQUEST_BYTES and (chunk := await client.content.readany()):
        body += chunk
    return bytes(body)


def _error_body(head: ExchangeHead, status: int, code: str, message: str) -> bytes:
    return (format_of(head.path) or FORMATS[0]).render_error(status, OWN_CODE + code, message)


def _error(head: ExchangeHead, status: int, code: str, message: str) -> web.Response:
    body = _error_body(head, status, code, message)
    return web.Response(status=status, body=body, content_type="application/json")
