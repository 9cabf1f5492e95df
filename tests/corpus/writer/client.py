"""The command actor of the corpus. It runs in the container, and each word of its prompt is one step.

A step is one of `ACTIONS` or `BAD_REQUESTS`, or else `[FORMAT:]BEHAVIOUR`: a request that asks the provider
for that behaviour. It prints `ok` if its last request was answered, and otherwise exits with 1.
"""

import json
import os
import sys
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}
ACTIONS = {
    "sleep": lambda: time.sleep(600),
    "crash": lambda: sys.exit(3),
    "carry-on": lambda: True,
}
BAD_REQUESTS = {
    "bad-path": lambda: post("/embeddings", b"{}"),
    "bad-json": lambda: post(PATHS["chat"], b"no JSON"),
    "too-large": lambda: post(PATHS["chat"], b" " * (128 * 2**20 + 1)),
    "other-model": lambda: ask("ok", model="other"),
    "web-search": lambda: ask("responses:ok", tools=[{"type": "web_search"}]),
    "hang-up": lambda: ask("silence", seconds=1),
}
PROMPT = sys.stdin.read()


def post(path, body, seconds=600):
    request = Request(os.environ["OPENAI_BASE_URL"] + path, body, {"content-type": "application/json"})
    try:
        with urlopen(request, timeout=seconds) as response:
            return b'"ok"' in response.read()
    except HTTPError as error:
        # The gateway records only as much of an error as the actor waits for.
        print(error.read(), file=sys.stderr)
    except (OSError, HTTPException) as error:
        print(error, file=sys.stderr)
    return False


def ask(step, seconds=600, **fields):
    wire_format, _, behaviour = step.rpartition(":")
    said = [{"role": "user", "content": f"{behaviour}\nfor the prompt: {PROMPT}"}]
    body = {"model": "m", "input" if wire_format == "responses" else "messages": said}
    body |= {"stream": behaviour.startswith("stream-"), **fields}
    return post(PATHS[wire_format or "chat"], json.dumps(body).encode(), seconds)


answered = False
for word in PROMPT.split():
    action = (ACTIONS | BAD_REQUESTS).get(word)
    answered = action() if action else ask(word)
if not answered:
    sys.exit(1)
print("ok")
