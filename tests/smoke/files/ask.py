"""The actor of `nox -s smoke`: two turns in one format, the second streamed, each saved to a file."""

import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

FORMAT, MODEL = sys.argv[1:]
# Room for a model that reasons before it answers.
MOST_TOKENS = 2048


def post(messages, stream):
    path, body = {
        "chat": ("chat/completions", {"messages": messages, "max_completion_tokens": MOST_TOKENS}),
        "responses": ("responses", {"input": messages, "max_output_tokens": MOST_TOKENS, "store": False}),
        "messages": ("messages", {"messages": messages, "max_tokens": MOST_TOKENS}),
    }[FORMAT]
    if stream and FORMAT == "chat":
        body["stream_options"] = {"include_usage": True}
    data = json.dumps({"model": MODEL, "stream": stream, **body}).encode()
    headers = {"content-type": "application/json", "anthropic-version": "2023-06-01"}
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/{path}", data, headers)
    try:
        with urllib.request.urlopen(request) as response:
            return response.read()
    except urllib.error.HTTPError as error:
        sys.exit(f"HTTP {error.code}: {error.read().decode(errors='replace')}")


def plain(messages):
    reply = json.loads(post(messages, stream=False))
    if FORMAT == "chat":
        return reply["choices"][0]["message"]["content"] or ""
    items = [reply] if FORMAT == "messages" else reply["output"]
    return "".join(
        part.get("text", "") for item in items if item["type"] == "message" for part in item["content"]
    )


def words(event):
    if FORMAT == "chat":
        return "".join(choice["delta"].get("content") or "" for choice in event.get("choices", []))
    if FORMAT == "messages":
        return event.get("delta", {}).get("text", "")
    return event["delta"] if event.get("type") == "response.output_text.delta" else ""


def streamed(messages):
    lines = post(messages, stream=True).splitlines()
    payloads = [line[5:].strip() for line in lines if line.startswith(b"data:")]
    return "".join(words(json.loads(payload)) for payload in payloads if payload != b"[DONE]")


def turn(role, content):
    return {"role": role, "content": content, **({"type": "message"} if FORMAT == "responses" else {})}


asked = turn("user", sys.stdin.read())
first = plain([asked])
Path("plain.txt").write_text(first, encoding="utf-8")
second = streamed([asked, turn("assistant", first), turn("user", "Now say goodbye in one short sentence.")])
Path("streamed.txt").write_text(second, encoding="utf-8")
print(second)
