"""Embeddings through the gateway: from a script, from another provider, and when they fail."""

import json
import math

import openai.types
import pytest

from sealrun.gateway.providers.scripted_embeddings import embeddings
from sealrun.wire.formats import formats
from tests.support.lab import asking, calls, outcomes, task
from tests.support.sites import Site

API = formats()["embeddings"]
VECTOR = json.dumps({"model": "e", "data": [{"embedding": [1]}], "usage": {"prompt_tokens": 7}})
# Goes on to its own model whatever becomes of the embedding, as a memory tool may.
EMBEDS = """
body = json.dumps({"model": sys.stdin.read(), "input": "some words"}).encode()
try:
    urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/embeddings", body)).read()
except OSError:
    pass
print(ask("Go."))
"""


@pytest.mark.parametrize(
    ("given", "count"), [("a b", 1), (["a", "b"], 2), ([1, 2, 3], 1), ([[1], [2, 3]], 2), (None, 1)]
)
def test_each_form_of_input_gets_its_vectors_as_the_makers_sdk_reads_them(given, count):
    request = API.parse_request("/v1/embeddings", {"model": "e", "input": given, "dimensions": 8})
    (body,) = API.render(embeddings(request.embedded), request)
    read = openai.types.CreateEmbeddingResponse.model_validate_json(body)
    assert [round(math.hypot(*each.embedding), 4) for each in read.data] == [1] * count
    assert API.parse_body(json.loads(body)).usage.output == 0


def test_base64_is_little_endian_floats():
    request = API.parse_request("", {"input": "a", "dimensions": 1, "encoding_format": "base64"})
    assert b'"AACAPw=="' in API.render(embeddings(request.embedded), request)[0]


@pytest.mark.engine
def test_another_provider_gets_its_own_key_and_a_failed_embedding_is_no_score(lab, upstream, monkeypatch):
    monkeypatch.setenv("EMBEDDER_KEY", "key-of-the-embedder")
    with Site({"/v1/embeddings": (200, {"content-type": "application/json"}, VECTOR)}) as site:
        others = {
            "embedder": {"base_url": f"http://{site.address}/v1", "key_env": "EMBEDDER_KEY"},
            "wrong": {"base_url": f"http://{site.address}/none"},
        }
        models = {"other_models": ["e", "lost"], "other_providers": {"e": "embedder", "lost": "wrong"}}
        results = lab.run(
            actor=asking(EMBEDS) | models,
            providers=upstream.providers | others,
            prices={"e": {"input": 1e6, "output": 0}, "m": {"input": 0, "output": 0, "cached_input": 0}},
            tasks=[task(name, name, [{"id": "c", "response_matches": "."}]) for name in ("e", "lost", "odd")],
        )
    assert outcomes(results) == {
        "e": ("passed", None),
        "lost": ("error", "provider"),
        "odd": ("error", "engine"),
    }
    assert {each.path: each.headers["authorization"] for each in site.asked} == {
        "/v1/embeddings": "Bearer key-of-the-embedder",
        "/none/embeddings": None,
    }
    assert [call.cost for call in calls(results) if "e" in call.usage_by_model] == [7]
    assert lab.json("replay", lab.json("publish", "latest")["bundle"])["ok"]
