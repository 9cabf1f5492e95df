"""The same small agent for every arm, so that arms differ by their memory alone.

In a session it hands its prompt to the memory. Otherwise it searches the memory, and asks the model.
"""

import argparse
import json
import os
import re
import sys
from string import Template
from typing import Any
from urllib.request import Request, urlopen

SERVER = "http://127.0.0.1:8000/mcp"
INSTRUCTIONS = "Answer the question at the end from the conversations before it, in one short sentence."


class Memory:
    """A client of an MCP server that speaks streamable HTTP."""

    def __init__(self) -> None:
        self.headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        about = {"capabilities": {}, "clientInfo": {"name": "reader", "version": "1"}}
        agreed = self.send("initialize", id=1, params={"protocolVersion": "2025-06-18", **about})
        self.headers["mcp-protocol-version"] = agreed["protocolVersion"]
        self.send("notifications/initialized")

    def send(self, method: str, **fields: Any) -> Any:
        message = json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode()
        with urlopen(Request(SERVER, message, self.headers)) as response:
            if session := response.headers["mcp-session-id"]:
                self.headers["mcp-session-id"] = session
            body = response.read()
            is_stream = response.headers.get_content_type() == "text/event-stream"
        if "id" not in fields:
            return None
        events = (
            [line[5:] for line in body.splitlines() if line.startswith(b"data:")] if is_stream else [body]
        )
        answer = json.loads(events[-1])
        return answer["result"] if "result" in answer else sys.exit(f"{method} failed: {answer}")

    def call(self, template: str, **values: str) -> str:
        """`template` is a tool's name, and then its arguments as JSON."""
        name, _, arguments = template.partition(" ")
        escaped = {key: json.dumps(value)[1:-1] for key, value in values.items()}
        params = {"name": name, "arguments": json.loads(Template(arguments).substitute(escaped))}
        result = self.send("tools/call", id=2, params=params)
        text = "\n".join(part["text"] for part in result["content"] if part["type"] == "text")
        return sys.exit(f"{name} failed: {text}") if result.get("isError") else text


def search(options: argparse.Namespace, question: str) -> str:
    memory = Memory()
    found = memory.call(options.search, text=question)
    if options.failure and options.failure in found:
        sys.exit(f"The search failed: {found}")
    if options.read:
        pattern, template = options.read
        return "\n\n".join(memory.call(template, id=id) for id in re.findall(pattern, found))
    return found


def ask(text: str, settings: dict[str, Any]) -> str:
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": text}]
    body = json.dumps({"model": os.environ["MODEL"], "messages": messages, **settings}).encode()
    request = Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body)
    request.add_header("content-type", "application/json")
    with urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]["content"] or ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", help="the tool that stores a session, and its arguments")
    parser.add_argument("--search", help="the tool that finds memories, and its arguments")
    parser.add_argument(
        "--settings", type=json.loads, default={}, help="further fields of the model's request"
    )
    parser.add_argument("--failure", help="words by which a search that reports no error has failed")
    parser.add_argument("--read", nargs=2, help="a pattern for each $id that a search lists, and its tool")
    options, prompt = parser.parse_args(), sys.stdin.buffer.read().decode().strip()
    if session := os.environ.get("SEALRUN_SESSION"):
        Memory().call(options.write, text=prompt, session=session)
        print("Stored.")
    else:
        found = search(options, prompt) if options.search else ""
        print(ask(f"{found}\n\n{prompt}".strip(), options.settings))


if __name__ == "__main__":
    main()
