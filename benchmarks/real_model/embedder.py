"""Serves all-MiniLM-L6-v2 on loopback, in the format of OpenAI's embeddings: embedder PORT."""

import sys

import numpy as np
from aiohttp import web
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession, disable_telemetry_events
from tokenizers import Tokenizer

from sealrun.evidence.capture import Usage
from sealrun.wire.formats import formats
from sealrun.wire.messages import Draft

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


class Embedder:
    def __init__(self) -> None:
        disable_telemetry_events()
        self._model = InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
        # Its own settings cut a text at 128 tokens.
        self._tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()

    async def handle(self, client: web.Request) -> web.Response:
        api = formats()["embeddings"]
        request = api.parse_request(client.path, await client.json())
        texts = [
            self._tokenizer.encode(text, padding=None).ids
            for text in (request.embedded.texts if request.embedded else ())
        ]
        usage = Usage(input=sum(map(len, texts)), output=0)
        draft = Draft(id="", usage=usage, vectors=tuple(map(self._vector, texts)))
        return web.Response(body=b"".join(api.render(draft, request)), content_type="application/json")

    def _vector(self, tokens: list[int]) -> tuple[float, ...]:
        """The mean over the tokens, at length 1. Four decimals keep the bundle small."""
        ids = np.array([tokens], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._model.run(None, inputs)[0][0].mean(axis=0)
        return tuple(round(float(value), 4) for value in mean / np.linalg.norm(mean))


async def _health(_: web.Request) -> web.Response:
    return web.Response()


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/v1/embeddings", Embedder().handle)
    app.router.add_get("/health", _health)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None)
