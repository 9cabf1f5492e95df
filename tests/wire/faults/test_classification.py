"""The kinds of error. Statuses, types and codes are those in the providers' documentation."""

import json
from datetime import timedelta
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealrun.base.records import now
from sealrun.evidence.capture import ExchangeHead
from sealrun.wire.exchange import read_reply
from sealrun.wire.faults.arrival import Arrival
from sealrun.wire.faults.classification import asked_wait, fault_of, time_withheld
from sealrun.wire.formats import format_of
from tests.support import troubles
from tests.support.gateway import CHAT, MESSAGES, RESPONSES, question
from tests.support.upstream import Received, Served, fails, says

PATHS = [CHAT, RESPONSES, MESSAGES]
QUEUED = b'{"object": "response", "model": "m", "status": "queued", "output": []}'
START = now().replace(microsecond=0)


def head_of(path=CHAT, **more):
    return ExchangeHead(
        **{"started": START, "ending": "complete"} | more, method="POST", path=path, request_headers={}
    )


def streamed(path):
    return Received(path, {}, json.dumps(question(path, stream=True)).encode())


def body_of(served):
    return b"".join(piece for piece in served.pieces if isinstance(piece, bytes))


def read(path, served):
    ending = "unreachable" if served.status is None else "cut" if served.cut else "complete"
    head = head_of(path, status=served.status, response_headers=served.headers, ending=ending)
    return head, read_reply(head, body_of(served))


@pytest.mark.parametrize(
    ("path", "served", "kind"),
    [
        (CHAT, fails(408), "passing"),
        (CHAT, fails(409), "passing"),
        (CHAT, fails(429, "Request too large for m", "rate_limit_exceeded"), "request"),
        (CHAT, fails(429, code="credit_balance_exhausted"), "spent"),
        (RESPONSES, fails(429, type="insufficient_quota"), "spent"),
        (RESPONSES, fails(429, code="project_spend_limit_exceeded"), "spent"),
        (CHAT, fails(402), "spent"),
        (CHAT, fails(402, headers={"retry-after": "5"}), "passing"),
        (CHAT, fails(401), "key"),
        (CHAT, fails(403), "key"),
        (CHAT, Served([b"<html>Blocked</html>"], 403, {"content-type": "text/html"}), "unknown"),
        (RESPONSES, Served([QUEUED], 200, {"content-type": "application/json"}), "unknown"),
        (RESPONSES, fails(403, code="misalignment_policy_violation"), "policy"),
        (RESPONSES, fails(400, code="invalid_prompt"), "policy"),
        (CHAT, fails(403, code=403, metadata={"reasons": ["violence"]}), "policy"),
        (CHAT, fails(400, code="context_length_exceeded"), "context"),
        (CHAT, fails(400, code="empty_array"), "request"),
        (CHAT, fails(404, code="model_not_found"), "model"),
        (CHAT, fails(307), "unknown"),
        (CHAT, fails(500, headers={"x-should-retry": "false"}), "unknown"),
        (CHAT, fails(400, headers={"x-should-retry": "true"}), "passing"),
        (CHAT, fails(200, code=429), "passing"),
        (CHAT, fails(200, code=402), "spent"),
        (RESPONSES, fails(200, code="invalid_image"), "request"),
        (RESPONSES, fails(200, code="cyber_policy"), "policy"),
        (MESSAGES, fails(400, "You have reached your specified API usage limits."), "spent"),
        (MESSAGES, fails(429, details={"error_code": "enforced_spend_limit_reached"}), "spent"),
        (MESSAGES, fails(400, "prompt is too long: 300000 tokens"), "context"),
        (MESSAGES, fails(400, "Could not process image"), "request"),
        (MESSAGES, fails(200, type="authentication_error"), "key"),
    ],
)
def test_the_code_gives_the_kind_before_the_status_does(path, served, kind):
    assert fault_of(*read(path, served)) == kind


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("trouble", troubles.BEFORE_CONTENT)
def test_each_trouble_passes_in_each_format(path, trouble):
    assert fault_of(*read(path, troubles.BEFORE_CONTENT[trouble](streamed(path)))) == "passing"


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("quoted", ["insufficient_quota", "Your credit balance is too low", "cyber_policy"])
def test_words_that_an_error_quotes_from_the_request_decide_nothing(path, quoted):
    assert fault_of(*read(path, fails(400, f"Invalid value: '{quoted}'", "invalid_value"))) == "request"


@pytest.mark.parametrize("path", PATHS)
def test_an_answer_is_no_fault_whatever_it_says(path):
    assert fault_of(*read(path, says(streamed(path), "insufficient_quota"))) is None


@pytest.mark.parametrize(
    ("headers", "message", "seconds"),
    [
        ({"retry-after": "7"}, "Please try again in 1s", 7),
        ({"retry-after": "7", "retry-after-ms": "250"}, "", 0.25),
        ({"retry-after": format_datetime(START + timedelta(seconds=90), usegmt=True)}, "", 90),
        ({"retry-after": "soon"}, "Please try again in 1m9.5s.", 69.5),
        ({"retry-after": "-3"}, "Please try again in 20ms.", 0.02),
        ({"retry-after": "nan"}, "", 0),
    ],
)
def test_the_wait_that_a_provider_asks_for(headers, message, seconds):
    assert asked_wait(*read(CHAT, fails(429, message, headers=headers))) == pytest.approx(seconds)


def test_waits_that_overlap_count_once():
    def held(start, length):
        at = START + timedelta(seconds=start)
        return head_of(started=at, seconds=1, wait_seconds=length - 1, withheld="repeated")

    assert time_withheld([held(0, 10), held(5, 10), held(6, 2), held(100, 3), head_of(seconds=50)]) == 18


@pytest.mark.parametrize("path", PATHS)
@given(size=st.integers(1, 400))
def test_content_is_told_from_keep_alives_however_the_bytes_are_split(path, size):
    def first(answer):
        arrival, body = Arrival(format_of(path), None), body_of(answer(streamed(path)))[:4000]
        for start in range(0, len(body), size):
            arrival.feed(body[start : start + size])
        return arrival.first

    found = [first(each) for each in (says, troubles.error_in_stream, troubles.only_keep_alives)]
    assert found == ["content", "error", None]
