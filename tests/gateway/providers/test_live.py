import gzip
import json
from http.client import IncompleteRead

import pytest

from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Usage
from sealrun.gateway.routes import Live
from sealrun.gateway.spool import read_spool
from sealrun.wire.faults.classification import fault_of
from tests.support.gateway import CHAT, KEY, RESPONSES, ask, question, recorded, send, until
from tests.support.upstream import USAGE, Served, Upstream, fails, says

STREAM = question(RESPONSES, stream=True)


def held_after(count, hold):
    def answer(request):
        served = says(request)
        served.pieces.insert(count, hold)
        return served

    return answer


def on_disk(route):
    return b"".join(path.read_bytes() for path in route.spool.iterdir())


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", [CHAT, RESPONSES])
def test_both_bodies_pass_and_are_recorded_byte_for_byte(gateway, opened, upstream, path, stream):
    route = opened()
    body = question(path, "é" * 2**20, stream=stream, stream_options={"include_usage": True})
    raw = json.dumps(body, indent=3, ensure_ascii=False).encode()
    response = ask(route, path, raw)
    [(head, reply)] = recorded(gateway, route)
    [spooled], [received] = read_spool(route.spool).exchanges, upstream.requests
    assert (received.path, received.raw, spooled.request.read_bytes()) == (path, raw, raw)
    assert response.body == spooled.response.read_bytes() == b"".join(says(received).pieces)
    assert (head.ending, fault_of(head, reply)) == ("complete", None)
    assert (reply.text, reply.usage) == ("ok", Usage(**USAGE))


def test_a_chat_stream_that_asks_for_no_usage_has_none(gateway, opened):
    route = opened()
    ask(route, CHAT, question(CHAT, stream=True))
    [(_, reply)] = recorded(gateway, route)
    assert (reply.finished, reply.usage) == (True, None)


def test_an_event_reaches_spool_and_actor_while_the_provider_holds_the_rest(opened, upstream, hold):
    upstream.answer = held_after(1, hold)
    route = opened()
    with send(route, RESPONSES, STREAM) as response:
        first = says(upstream.requests[0]).pieces[0]
        assert response.read(len(first)) == first
        [spooled] = read_spool(route.spool).exchanges
        assert (spooled.head.ending, spooled.response.read_bytes()) == ("open", first)
        hold.set()
        assert b"response.completed" in response.read()


@pytest.mark.parametrize(
    ("events", "ending", "usage"), [(5, "complete", Usage(**USAGE)), (2, "abandoned", None)]
)
def test_hanging_up_is_complete_only_after_the_end_marker(
    gateway, opened, upstream, hold, events, ending, usage
):
    upstream.answer = held_after(events, hold)
    route = opened()
    with send(route, RESPONSES, STREAM) as response:
        response.read(len(b"".join(says(upstream.requests[0]).pieces[:events])))
    until(lambda: read_spool(route.spool).exchanges[0].head.ending != "open")
    [(head, reply)] = recorded(gateway, route)
    assert (head.ending, reply.usage, fault_of(head, reply)) == (ending, usage, None)


def test_hanging_up_on_an_error_in_the_stream_does_not_hide_the_fault(gateway, opened, upstream, hold):
    event = b'data: {"type":"error","code":"server_error","message":"Overloaded"}\n\n'
    upstream.answer = lambda _: Served([event, hold])
    route = opened()
    with send(route, RESPONSES, STREAM) as response:
        response.read(len(event))
    [(head, reply)] = recorded(gateway, route)
    assert (fault_of(head, reply), reply.error) == ("passing", "Overloaded")


@pytest.mark.parametrize("silent", [False, True])
def test_a_stream_that_breaks_off_or_falls_silent_is_cut_for_the_actor(
    gateway, opened, upstream, hold, silent
):
    upstream.answer = lambda request: Served(says(request).pieces[:2] + [hold] * silent, cut=True)
    route = opened(Live(base_url=upstream.base_url, key=KEY, silence_seconds=1))
    with pytest.raises(IncompleteRead) as cut:
        ask(route, RESPONSES, STREAM)
    [(head, reply)] = recorded(gateway, route)
    assert cut.value.partial == b"".join(says(upstream.requests[0]).pieces[:2])
    assert (head.ending, fault_of(head, reply), "silent" in head.detail) == ("cut", "passing", silent)


def test_a_request_on_which_the_provider_hangs_up_is_not_sent_again(gateway, opened, upstream):
    route = opened()
    ask(route, CHAT)
    upstream.answer = lambda _: Served([], status=None)
    assert ask(route, CHAT).status == 502
    _, (head, reply) = recorded(gateway, route)
    assert (head.ending, head.status, fault_of(head, reply)) == ("unreachable", None, "passing")
    assert len(upstream.requests) == 2


def test_a_redirect_is_followed_by_nobody(gateway, opened, upstream):
    with Upstream() as elsewhere:
        upstream.answer = lambda _: Served([], 307, {"location": elsewhere.base_url + "/chat/completions"})
        route = opened()
        response = ask(route, CHAT)
        assert (response.status, response.getheader("location"), elsewhere.requests) == (307, None, [])
    assert [fault_of(*exchange) for exchange in recorded(gateway, route)] == ["unknown"]


def test_only_the_provider_gets_the_key_and_no_credential_is_recorded(gateway, opened, upstream):
    upstream.answer = lambda request: Served(
        says(request).pieces, headers={"set-cookie": "a=hidden", "x-a": KEY}
    )
    route = opened(Live(base_url=upstream.base_url + "/?api-version=7", key=KEY))
    sent = {"api-key": "hidden", "X-Api-Key": "hidden", "cookie": "hidden", "openai-beta": "yes"}
    response = ask(route, CHAT + "?key=hidden&api-version=1&beta=true", headers=sent)
    [received] = upstream.requests
    assert received.path == CHAT + "?api-version=7&beta=true"
    assert (received.headers["authorization"], received.headers["openai-beta"]) == (f"Bearer {KEY}", "yes")
    assert "hidden" not in str(received.headers)
    recorded(gateway, route)
    for secret in (KEY, "hidden", "placeholder"):
        assert secret.encode() not in on_disk(route) + str(response.headers).encode()


def test_with_no_key_the_placeholder_is_still_dropped(opened, upstream):
    ask(opened(Live(base_url=upstream.base_url, key=None)), CHAT)
    assert "authorization" not in upstream.requests[0].headers


ECHO = fails(401, f"Incorrect API key: {KEY}").pieces[0]
GZIP = {"content-encoding": "gzip"}


@pytest.mark.parametrize(
    "served",
    [
        Served([ECHO], 401),
        Served([bytes([byte]) for byte in ECHO], 401),
        Served([ECHO.replace(b"/", b"\\/")], 401),
        Served([gzip.compress(ECHO)], 401, GZIP),
    ],
)
def test_an_echoed_key_reaches_neither_spool_nor_actor(gateway, opened, upstream, served):
    upstream.answer = lambda _: served
    route = opened()
    assert json.loads(ask(route, CHAT).body)["error"]["message"] == "Incorrect API key: [withheld]"
    [(head, reply)] = recorded(gateway, route)
    assert (fault_of(head, reply), reply.error) == ("key", "Incorrect API key: [withheld]")
    assert KEY[-12:].encode() not in on_disk(route)


def test_a_compressed_answer_is_kept_raw_unless_it_holds_the_key(gateway, opened, upstream):
    def packed(request):
        return gzip.compress(says(request, request.body["messages"][0]["content"]).pieces[0], mtime=0)

    upstream.answer = lambda request: Served([packed(request)], headers=GZIP)
    route = opened()
    assert ask(route, CHAT).body == packed(upstream.requests[0])
    with pytest.raises(IncompleteRead) as cut:
        ask(route, CHAT, question(CHAT, KEY))
    assert cut.value.partial == b""
    endings = [(head.ending, reply.text) for head, reply in recorded(gateway, route)]
    assert endings == [("complete", "Go."), ("cut", None)]


def test_a_key_with_a_line_break_is_refused_without_being_shown(opened, upstream):
    with pytest.raises(NotReadyError, match="line break") as refused:
        opened(Live(base_url=upstream.base_url, key=KEY + "\n"))
    assert KEY not in str(refused.value)
