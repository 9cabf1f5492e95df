"""The interface of a wire format, tried on an API that has the model in its path."""

import asyncio
import re
from types import SimpleNamespace
from typing import get_args

import pytest

from sealrun.base.records import now
from sealrun.evidence.capture import ExchangeHead
from sealrun.gateway.providers.live import LiveProvider
from sealrun.gateway.proxy.admission import RefusedError, admit
from sealrun.gateway.routes import Live
from sealrun.study.manifest.reviews import Reviewer
from sealrun.wire.formats import format_of, formats
from sealrun.wire.messages import Prompt, Request
from tests.support.gateway import route_in
from tests.support.upstream import Served

PATH = re.compile(r"/v1beta(/models/([^/:]+):(stream|generate))")
IN_PATH = SimpleNamespace(
    PATH=PATH,
    key_headers=lambda key: {"x-key": key},
    parse_request=lambda path, body: Request(model=PATH.match(path)[2], stream=path.endswith("stream")),
)


@pytest.mark.parametrize("name", ["chat", "messages", "responses"])
def test_each_folder_is_found_and_reads_its_own_request(name):
    path, body = formats()[name].single_request(Prompt("m", "Be brief.", "Go.", 7))
    request = format_of(path).parse_request(path, body)
    assert (request.model, request.max_output) == ("m", 7)
    assert [(each.role, each.text) for each in request.messages] == [("system", "Be brief."), ("user", "Go.")]


def test_a_reviewer_can_name_every_format_that_converses():
    assert set(get_args(Reviewer.model_fields["format"].annotation)) == set(formats()) - {"embeddings"}


def test_a_model_in_the_path_is_admitted_and_forwarded_like_any_other(monkeypatch, upstream, tmp_path):
    monkeypatch.setitem(formats(), "in-path", IN_PATH)
    upstream.answer = lambda request: Served([b"{}"])
    route = route_in(tmp_path, Live(base_url=upstream.base_url, key="a-key-for-the-test"))

    def admitted(model):
        head = ExchangeHead(
            method="POST", path=f"/v1beta/models/{model}:stream?alt=sse", started=now(), request_headers={}
        )
        return admit(route, head, b"{}", 0, [])

    async def forward():
        async with LiveProvider(route.provider).ask(admitted("m")) as response:
            return response.status

    with pytest.raises(RefusedError, match="it names 'other'"):
        admitted("other")
    assert (admitted("m").request.stream, asyncio.run(forward())) == (True, 200)
    (received,) = upstream.requests
    assert (received.path, received.headers["x-key"]) == ("/v1/models/m:stream?alt=sse", "a-key-for-the-test")
