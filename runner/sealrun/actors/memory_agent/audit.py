"""Checks the memory agent's limits from the gateway's record of one call, without the agent's code."""

import json
import re
from collections.abc import Iterator, Sequence

from sealrun.actors.interface import Observed
from sealrun.actors.memory_agent.settings import MemorySettings
from sealrun.base.json_values import load
from sealrun.wire.messages import ToolCall

_PHASE = "x-sealrun-phase"
_TOOLS = {
    "archive": ("archive_search", "archive_open"),
    "pager-read": ("memory_search", "memory_open"),
    "pager-write": ("memory_search", "memory_open", "memory_write"),
}
_BLOCK = re.compile(r"^## Memory\n(.*?)\n\n## Question$", re.MULTILINE | re.DOTALL)
_SAVED = re.compile(r"Saved \[w([0-9]{1,12})\]")


class Audit:
    """Finds the limits that one call of the memory agent broke."""

    def __init__(self, settings: MemorySettings, exchanges: Sequence[Observed]) -> None:
        self._settings, self._exchanges = settings, exchanges
        self._intake = bool(exchanges) and exchanges[0].head.request_headers.get(_PHASE) == "intake"
        self._tools = _TOOLS.get(settings.memory, ())
        rounds = settings.intake_tool_rounds if self._intake else settings.tool_rounds
        self._rounds = rounds if self._tools else 0
        self._reads: set[str] = set()
        self._writes: set[str] = set()

    def problems(self) -> Iterator[str]:
        for number, exchange in enumerate(self._exchanges, 1):
            if number > self._rounds + 2:
                yield f"request {number} is past the limit of {self._rounds} tool rounds and a final request"
                return
            final = number == self._rounds + 2
            found = [*self._request(exchange, final), *self._memory(exchange)]
            if number > 1:
                found += self._step(self._exchanges[number - 2], exchange, final)
            yield from (f"request {number} {text}" for text in found)

    def _request(self, exchange: Observed, final: bool) -> Iterator[str]:
        settings = self._settings
        phase = (("answer", "final"), ("intake", "intake-final"))[self._intake][final]
        if exchange.head.request_headers.get(_PHASE) != phase:
            yield f"is not marked as of the phase {phase}"
        tools = () if final else self._tools
        if exchange.request.tools != tools:
            yield f"offers the tools {list(exchange.request.tools)}, not {list(tools)}"
        body = load(exchange.body) or {}
        written = settings.model_fields_set
        # Where the study says nothing, these two depend on what the model accepts.
        other_field = "max_tokens_field" not in written and "max_completion_tokens" in body
        limit = settings.intake_max_tokens if self._intake else settings.max_tokens
        expected: dict[str, float] = {
            "max_completion_tokens" if other_field else settings.max_tokens_field: limit
        }
        if settings.temperature != "default" and ("temperature" in written or "temperature" in body):
            expected["temperature"] = settings.temperature
        elif "temperature" in body:
            yield f"has temperature {body['temperature']}, not None"
        for field, value in expected.items():
            if body.get(field) != value:
                yield f"has {field} {body.get(field)}, not {value}"

    def _memory(self, exchange: Observed) -> Iterator[str]:
        prompts = [message.text for message in exchange.request.messages if message.role == "user"]
        found = _BLOCK.search(prompts[-1]) if prompts else None
        if found is None or found[1] == "(none)":
            return
        settings = self._settings
        budget = settings.pager_tokens * settings.chars_per_token if "pager" in settings.memory else 0
        if len(found[1]) > budget:
            yield f"has a memory block of {len(found[1])} characters, over the budget of {budget}"

    def _step(self, before: Observed, exchange: Observed, final: bool) -> Iterator[str]:
        calls = before.reply.tool_calls
        if before.head.ending != "complete" or (before.head.status or 0) >= 300:
            yield "follows a failed model call"
            return
        if not calls:
            yield "follows an answer"
            return
        results = _results(exchange)[len(_results(before)) :]
        if len(results) != len(calls):
            yield f"has {len(results)} new results for {len(calls)} tool calls"
        elif not final:
            for call, result in zip(calls, results, strict=True):
                yield from (self._write if call.name == "memory_write" else self._read)(call, result)
        elif not all(result.startswith("Denied:") for result in results):
            yield "does not deny every call that came after the last tool round"

    def _read(self, call: ToolCall, result: str) -> Iterator[str]:
        key, cached = _key(call), result.startswith("Cached:")
        if cached and key not in self._reads:
            yield f"serves {call.name} from the cache, which cannot hold it"
        elif not cached and key in self._reads and not result.startswith("Error:"):
            yield f"runs a repeated {call.name} again"
        self._reads.add(key)

    def _write(self, call: ToolCall, result: str) -> Iterator[str]:
        self._reads.clear()
        if (saved := _SAVED.match(result)) is None:
            return
        if _key(call) in self._writes:
            yield "reports that an identical write was executed twice"
        self._writes.add(_key(call))
        allowed = self._settings.intake_writes if self._intake else self._settings.answer_writes
        # Records are numbered across batches, and intake's come first.
        if max(len(self._writes), int(saved[1]) if self._intake else 0) > allowed:
            yield f"reports a write past the limit of {allowed}"


def _results(exchange: Observed) -> list[str]:
    return [message.text for message in exchange.request.messages if message.role == "tool_output"]


def _key(call: ToolCall) -> str:
    arguments = load(call.arguments.encode(errors="replace"))
    return json.dumps([call.name, arguments or call.arguments], sort_keys=True)
