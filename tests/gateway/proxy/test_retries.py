import http.client
import socket
import time
from datetime import timedelta

import pytest

from sealrun.base.records import now
from sealrun.evidence.capture import Allowance, ExchangeHead
from sealrun.gateway.proxy.retries import Retries, longest_extension
from sealrun.gateway.routes import Live
from sealrun.wire.messages import Reply
from tests.support import troubles
from tests.support.gateway import CHAT, MESSAGES, RESPONSES, ask, question, recorded
from tests.support.upstream import fails, in_turn, says


@pytest.mark.parametrize("path", [CHAT, RESPONSES, MESSAGES])
@pytest.mark.parametrize("trouble", troubles.BEFORE_CONTENT)
def test_the_actor_gets_only_the_answer_and_the_record_has_both_attempts(
    gateway, opened, upstream, path, trouble
):
    upstream.answer = in_turn(troubles.BEFORE_CONTENT[trouble], says)
    provider = Live(base_url=upstream.base_url, silence_seconds=1 if "keep" in trouble else 60)
    route = opened(provider, retry_seconds=60, allowance=Allowance(requests=1))
    response = ask(route, path, question(path, stream=True))
    first, second = upstream.requests
    assert (response.status, response.body) == (200, b"".join(says(second).pieces))
    assert first.raw == second.raw
    (failed, _), (answered, reply) = recorded(gateway, route)
    assert (failed.withheld, answered.withheld, reply.text) == ("repeated", None, "ok")


def test_the_providers_wait_is_kept_and_moves_the_deadline(opened, upstream, tmp_path):
    upstream.answer = in_turn(troubles.rate_limit(2), says)
    route = opened(retry_seconds=60, extension_files=(tmp_path / "extension",))
    assert ask(route, CHAT).status == 200
    assert upstream.requests[1].at - upstream.requests[0].at >= 2
    assert float((tmp_path / "extension").read_text()) >= 2


@pytest.mark.parametrize(
    "refusal",
    [
        fails(400),
        fails(401),
        fails(429, code="insufficient_quota"),
        fails(403, code="cyber_policy"),
        fails(429, headers={"retry-after": "86400"}),
    ],
    ids=["request", "key", "spent", "policy", "a wait that is too long"],
)
def test_a_fault_that_will_not_pass_reaches_the_actor_at_once(opened, upstream, refusal):
    upstream.answer = in_turn(refusal, says)
    response = ask(opened(retry_seconds=60), CHAT)
    assert (response.status, response.body, len(upstream.requests)) == (refusal.status, refusal.pieces[0], 1)


@pytest.mark.parametrize("path", [CHAT, RESPONSES, MESSAGES])
def test_nothing_is_sent_again_once_content_has_reached_the_actor(opened, upstream, path):
    upstream.answer = in_turn(troubles.broken_off_after_content, says)
    with pytest.raises(http.client.IncompleteRead):
        ask(opened(retry_seconds=60), path, question(path, stream=True))
    assert len(upstream.requests) == 1


def test_when_the_wait_is_used_up_the_actor_gets_the_last_fault(gateway, opened, upstream):
    upstream.answer = troubles.overload
    route = opened(retry_seconds=1)
    assert ask(route, CHAT).status == 503
    heads = [head for head, _ in recorded(gateway, route)]
    assert [head.withheld for head in heads] == ["repeated"] * (len(upstream.requests) - 1) + [None]
    assert 0 < sum(head.wait_seconds for head in heads) <= 1.01


def test_an_address_that_never_answered_is_given_up_early(gateway, opened):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        route = opened(Live(base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"), retry_seconds=600)
        assert ask(route, CHAT).status == 502
    assert [head.unsent for head, _ in recorded(gateway, route)] == [True] * 3


def test_only_the_listed_models_pass(opened, upstream):
    route = opened(other_models=("small",))
    statuses = [ask(route, CHAT, question(CHAT, model=name)).status for name in ("m", "small", "large")]
    assert (statuses, len(upstream.requests)) == ([200, 200, 400], 2)


def test_all_the_waits_of_a_call_end_before_another_machine_may_take_it_over(opened):
    retries = Retries(opened(retry_seconds=600), set(), lambda wait: None)
    asked = {"status": 429, "response_headers": {"retry-after": "400"}, "ending": "complete"}
    for number in range(9):
        head = ExchangeHead(
            method="POST", request_headers={}, path=CHAT, started=now() + timedelta(hours=number), **asked
        )
        if wait := retries.wait_after("", head, Reply(error="Slow down"), 1, time.monotonic()):
            retries.note_wait(head.model_copy(update={"withheld": "waiting", "wait_seconds": wait}), Reply())
    assert 1600 <= retries.extension <= longest_extension(600) == 1800
