"""The bounded tool loop. Each request is sent once."""

import http.client
import json
import os
from urllib.parse import urlsplit

from .formats import Call, Chat, Messages, Reply
from .settings import AgentError, Json, Settings
from .tools import Tools

DENIED = "Denied: no tool rounds are left, so this call was not run. Answer now from what you have."
# Providers refuse these in a request that has no tools.
_NEED_TOOLS = ("tool_choice", "parallel_tool_calls")


class Loop:
    def __init__(self, settings: Settings, tools: Tools, phase: str, system: str) -> None:
        self._settings, self._tools, self._phase, self._system = settings, tools, phase, system
        self._format = Chat() if settings.format == "chat" else Messages()
        self._messages: list[Json] = []

    def run(self, prompt: str) -> str:
        settings, names = self._settings, self._tools.names
        rounds = settings.intake_tool_rounds if self._phase == "intake" else settings.tool_rounds
        self._messages = [*self._examples(), {"role": "user", "content": prompt}]
        reply = self._ask(self._phase, names)
        for _ in range(rounds if names else 0):
            if not reply.calls:
                break
            self._add(reply, [(call, self._tools.run(call.name, call.arguments)) for call in reply.calls])
            reply = self._ask(self._phase, names)
        if reply.calls:
            self._add(reply, [(call, DENIED) for call in reply.calls])
            reply = self._ask("intake-final" if self._phase == "intake" else "final", ())
        # Words beside a tool call are no answer.
        return "" if reply.calls else reply.text

    def _add(self, reply: Reply, results: list[tuple[Call, str]]) -> None:
        self._messages += [reply.message, *self._format.results(results)]

    def _examples(self) -> list[Json]:
        messages: list[Json] = []
        for number, example in enumerate(self._settings.examples, 1):
            if example["tool"] in self._tools.names:
                call = Call(f"example_{number}", example["tool"], json.dumps(example["arguments"]))
                messages += [
                    {"role": "user", "content": example["question"]},
                    self._format.calling(call),
                    *self._format.results([(call, example["result"])]),
                    {"role": "assistant", "content": example["answer"]},
                ]
        return messages

    def _ask(self, phase: str, tools: tuple[str, ...]) -> Reply:
        settings = self._settings
        body = {key: value for key, value in settings.extra.items() if tools or key not in _NEED_TOOLS}
        body |= {"model": settings.model, **self._format.body(self._system, self._messages)}
        limit = settings.intake_max_tokens if self._phase == "intake" else settings.max_tokens
        body[settings.max_tokens_field] = limit
        if settings.temperature != "default":
            body["temperature"] = settings.temperature
        if tools:
            body["tools"] = [self._format.tool(name) for name in tools]
        data = self._post(phase, body)
        try:
            return self._format.read(json.loads(data))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise AgentError(f"The model's response is not a reply: {data[:300]!r}") from None

    def _post(self, phase: str, body: Json) -> bytes:
        """With no time limit of its own: the call has one, and the gateway ends a silent exchange."""
        url = urlsplit(os.environ[self._format.base] + self._format.path)
        headers = self._format.headers(os.environ[self._format.base.replace("BASE_URL", "API_KEY")])
        headers |= {"content-type": "application/json", "x-sealrun-phase": phase}
        connection = http.client.HTTPConnection(url.netloc)
        try:
            data = json.dumps(body, ensure_ascii=False).encode(errors="replace")
            connection.request("POST", url.path, data, headers)
            response = connection.getresponse()
            data = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise AgentError(f"The model call failed, and is not retried: {error!r}") from None
        finally:
            connection.close()
        if response.status >= 300:
            detail = data[:500].decode(errors="replace")
            raise AgentError(f"The model call failed with {response.status}, and is not retried: {detail}")
        return data
