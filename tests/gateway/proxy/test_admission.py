import json

import pytest

from sealrun.evidence.capture import Allowance
from sealrun.gateway.proxy.server import MAX_REFUSALS
from sealrun.wire.exchange import MAX_REQUEST_BYTES
from sealrun.wire.faults.classification import fault_of
from tests.support.gateway import CHAT, MESSAGES, RESPONSES, ask, question, recorded, send
from tests.support.upstream import Served, says

NESTED = [{"type": "additional_tools", "tools": [{"type": "namespace", "tools": [{"type": "web_search"}]}]}]


@pytest.mark.parametrize(
    ("method", "path", "body", "refusal"),
    [
        ("GET", RESPONSES, b"", "path"),
        ("POST", "/v1/files", {}, "path"),
        ("POST", RESPONSES + "/../files", {}, "path"),
        ("POST", CHAT, b"[1", "malformed"),
        ("POST", CHAT, question(CHAT, model="other"), "model"),
        ("POST", CHAT, {"messages": []}, "model"),
        ("POST", CHAT, question(CHAT, web_search_options={}), "search"),
        ("POST", RESPONSES, question(RESPONSES, tools=[{"type": "web_search_preview"}]), "search"),
        ("POST", RESPONSES, question(RESPONSES, input=NESTED), "search"),
    ],
)
def test_what_the_study_did_not_allow_is_recorded_and_not_forwarded(
    gateway, opened, upstream, method, path, body, refusal
):
    route = opened()
    response = ask(route, path, body, method=method)
    [(head, reply)] = recorded(gateway, route)
    assert (head.ending, head.refusal, head.status) == ("refused", refusal, response.status)
    assert json.loads(response.body)["error"]["message"] == head.detail == reply.error
    assert (upstream.requests, fault_of(head, reply)) == ([], None)


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        (MESSAGES, {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        (MESSAGES, {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
        (RESPONSES, {"tools": [{"type": "web_search"}]}),
        (CHAT, {"tools": [{"type": "openrouter:web_search"}]}),
        (CHAT, {"models": ["a", "b:online:free"]}),
        (CHAT, {"search_parameters": {}}),
        *((path, {"model": "m:online"}) for path in (CHAT, RESPONSES, MESSAGES)),
        *((path, {"plugins": [{"id": "web"}]}) for path in (CHAT, RESPONSES, MESSAGES)),
    ],
)
def test_the_providers_search_passes_only_if_the_study_allows_it(gateway, opened, upstream, path, keys):
    for allowed, refusal in ((False, "search"), (True, None)):
        route = opened(model=None, web_search=allowed)
        ask(route, path, question(path, **keys))
        assert (recorded(gateway, route)[0][0].refusal, len(upstream.requests)) == (refusal, allowed)


def test_search_that_is_switched_off_is_not_refused(opened):
    body = question(CHAT, plugins=[{"id": "web", "enabled": False}], search_parameters={"mode": "off"})
    assert ask(opened(), CHAT, body).status == 200


def test_any_model_and_the_actors_own_search_tool_pass_when_no_model_is_set(opened):
    body = question(RESPONSES, model="other", tools=[{"type": "function", "name": "web_search"}])
    assert ask(opened(model=None), RESPONSES, body).status == 200


def test_a_request_past_the_size_limit_is_refused(gateway, opened):
    route = opened()
    assert ask(route, CHAT, bytes(MAX_REQUEST_BYTES + 1)).status == 413
    [(head, _)] = recorded(gateway, route)
    assert head.refusal == "size"
    assert "Only its first" in head.detail


@pytest.mark.parametrize("allowance", [Allowance(requests=2), Allowance(tokens=1052)])
def test_the_allowance_ends_a_call_and_refusals_do_not_use_it(gateway, opened, upstream, allowance):
    route = opened(allowance=allowance)
    for path in ("/v1/files", CHAT, CHAT, CHAT):
        ask(route, path)
    assert [head.refusal for head, _ in recorded(gateway, route)] == ["path", None, None, "allowance"]
    assert len(upstream.requests) == 2


def test_tokens_count_as_soon_as_the_actor_can_have_seen_them(opened, upstream, hold):
    upstream.answer = lambda request: Served([*says(request).pieces, hold])
    route = opened(allowance=Allowance(tokens=1051))
    with send(route, RESPONSES, question(RESPONSES, stream=True)) as response:
        response.read(len(b"".join(says(upstream.requests[0]).pieces)))
        assert ask(route, RESPONSES).status == 400


def test_a_flood_of_refusals_is_recorded_up_to_a_stated_count(gateway, opened):
    route = opened()
    for _ in range(MAX_REFUSALS + 5):
        assert ask(route, "/v1/files").status == 404
    exchanges = recorded(gateway, route)
    assert len(exchanges) == MAX_REFUSALS
    assert "not recorded" in exchanges[-1][0].detail
