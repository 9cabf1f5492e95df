"""A conversation's messages in Chat Completions and in Messages."""

import json
from dataclasses import dataclass

from .schemas import TOOLS
from .settings import Json


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[Call]
    # As it goes back to the model, with any reasoning that the provider wants to see again.
    message: Json


class Chat:
    base, path = "OPENAI_BASE_URL", "/chat/completions"

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def body(self, system: str, messages: list[Json]) -> Json:
        return {"messages": [{"role": "system", "content": system}, *messages]}

    def tool(self, name: str) -> Json:
        return {"type": "function", "function": {"name": name, **TOOLS[name]}}

    def calling(self, call: Call) -> Json:
        function = {"name": call.name, "arguments": call.arguments}
        calls = [{"id": call.id, "type": "function", "function": function}]
        return {"role": "assistant", "content": None, "tool_calls": calls}

    def results(self, results: list[tuple[Call, str]]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in results]

    def read(self, body: Json) -> Reply:
        message = body["choices"][0]["message"]
        calls = [
            Call(each["id"], str(each["function"]["name"]), _text(each["function"].get("arguments")))
            for each in message.get("tool_calls") or ()
        ]
        content = message.get("content") or ""
        return Reply(content if isinstance(content, str) else _said(content), calls, message)


class Messages:
    base, path = "ANTHROPIC_BASE_URL", "/v1/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}

    def body(self, system: str, messages: list[Json]) -> Json:
        return {"system": system, "messages": messages}

    def tool(self, name: str) -> Json:
        tool = TOOLS[name]
        return {"name": name, "description": tool["description"], "input_schema": tool["parameters"]}

    def calling(self, call: Call) -> Json:
        use = {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        return {"role": "assistant", "content": [use]}

    def results(self, results: list[tuple[Call, str]]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": text}
            | ({"is_error": True} if text.startswith(("Error:", "Denied:")) else {})
            for call, text in results
        ]
        return [{"role": "user", "content": blocks}]

    def read(self, body: Json) -> Reply:
        blocks = body["content"]
        uses = [block for block in blocks if block["type"] == "tool_use"]
        calls = [Call(use["id"], str(use["name"]), json.dumps(use.get("input"))) for use in uses]
        return Reply(_said(blocks), calls, {"role": "assistant", "content": blocks})


def _said(blocks: list[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def _text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)
