"""Reads a Claude Code transcript, in the form that version 2.1 writes."""

import json
import re
from dataclasses import dataclass, field

from sealrun.actors.json_lines import integer, printable, text
from sealrun.actors.trace import Event, Trace, TraceReader, Turn
from sealrun.base.json_values import Json, part
from sealrun.evidence.capture import Usage
from sealrun.wire.usage import add_usage

# An answer that has a schema comes as the arguments of this tool.
ANSWER_TOOL = "StructuredOutput"
_FINAL_STOPS = {"end_turn", "stop_sequence"}
_EDITORS = {"Write", "Edit", "MultiEdit", "NotebookEdit"}
_EXITED = re.compile(r"Exit code (-?[0-9]{1,10})(?:\n|$)")
_SLASH_COMMAND = re.compile(
    r"(?:<command-message>[^<]*</command-message>\s*)?<command-name>([^<]*)</command-name>"
    r"(?:\s*<command-args>(.*)</command-args>)?",
    re.DOTALL,
)


def read_counters(counters: Json) -> Usage | None:
    """Claude's `input_tokens` leaves out what was read from or written to the cache. Ours includes it."""
    fresh, output = integer(counters, "input_tokens"), integer(counters, "output_tokens")
    if fresh is None and output is None:
        return None
    read = integer(counters, "cache_read_input_tokens")
    written = integer(counters, "cache_creation_input_tokens")
    return Usage(
        input=None if fresh is None else fresh + (read or 0) + (written or 0),
        cached_input=read,
        cache_write_input=written,
        output=output,
        # It writes 0 where the provider gave no such count.
        reasoning=integer(part(counters, "output_tokens_details"), "thinking_tokens") or None,
    )


@dataclass
class _OpenTurn:
    prompt: str | None = None
    model: str | None = None
    effort: str | None = None
    events: list[Event] = field(default_factory=list)
    # Places in `events`: of each response's usage, of each tool call, and of the answer so far.
    counted: dict[str | None, int] = field(default_factory=dict)
    calls: dict[str | None, tuple[int, Json]] = field(default_factory=dict)
    answer: int | None = None

    def add(self, event: Event) -> int:
        self.events.append(event)
        return len(self.events) - 1

    def count(self, response: str | None, usage: Usage) -> None:
        """Each block of a response repeats its usage, and only the last has the whole output."""
        event = Event(kind="usage", usage=usage)
        if response is not None and response in self.counted:
            self.events[self.counted[response]] = event
        else:
            self.counted[response] = self.add(event)

    def finish(self) -> Turn:
        response = None
        if self.answer is not None:
            response = self.events[self.answer].text
            self.events[self.answer] = Event(kind="message", text=response)
        return Turn(
            prompt=self.prompt,
            response=response,
            model=self.model,
            effort=self.effort,
            usage=add_usage(event.usage for event in self.events if event.usage),
            events=tuple(self.events),
        )


class ClaudeCodeReader(TraceReader[_OpenTurn]):
    """Turns one transcript into a Trace."""

    def __init__(self) -> None:
        super().__init__(_OpenTurn)
        self._first: Json | None = None
        self._seen: set[str] = set()

    def _trace(self) -> Trace:
        first = self._first or {}
        is_sub_agent = first.get("isSidechain") is True
        return Trace(
            # A sub-agent's lines carry its parent's session id.
            conversation=text(first, "agentId" if is_sub_agent else "sessionId"),
            is_sub_agent=is_sub_agent,
            version=text(first, "version"),
            turns=tuple(turn.finish() for turn in self._turns),
            warnings=self._warnings.all(),
        )

    def _take(self, line: Json) -> None:
        # Every other type is bookkeeping, of which each release adds more.
        kind, name = text(line, "type"), text(line, "uuid")
        if kind not in ("user", "assistant") or name in self._seen:
            return
        if name:
            self._seen.add(name)
        self._first = self._first or line
        if kind == "user":
            self._user(line)
        else:
            self._assistant(line, part(line, "message"))

    def _user(self, line: Json) -> None:
        blocks = _blocks(part(line, "message"))
        results = [block for block in blocks if text(block, "type") == "tool_result"]
        for result in results:
            self._result(result, line)
        if results:
            return
        words = _words(blocks)
        if not is_injected(line, words):
            command = _SLASH_COMMAND.fullmatch(words)
            prompt = f"{command[1]} {command[2] or ''}".rstrip() if command else words
            self._turns.append(_OpenTurn(prompt, events=[Event(kind="prompt", text=words)]))
        elif self._turns and text(part(line, "origin"), "kind"):
            # A background task woke the model, which has more to say.
            self._turn.answer = None

    def _assistant(self, line: Json, message: Json) -> None:
        if text(message, "model") == "<synthetic>":
            if line.get("isApiErrorMessage"):
                self._turn.answer = None
            return
        turn = self._turn
        turn.model = turn.model or text(line, "requestedModel") or text(message, "model")
        turn.effort = turn.effort or text(line, "effort")
        turn.answer = None
        for block in _blocks(message):
            self._block(block, is_final=text(message, "stop_reason") in _FINAL_STOPS)
        if usage := read_counters(part(message, "usage")):
            turn.count(text(message, "id"), usage)

    def _block(self, block: Json, is_final: bool) -> None:
        kind, turn = text(block, "type") or "", self._turn
        if kind == "text":
            place = turn.add(Event(kind="commentary", text=text(block, "text") or ""))
            turn.answer = place if is_final else None
        elif kind == "thinking":
            turn.add(Event(kind="reasoning", text=text(block, "thinking") or ""))
        elif kind.endswith("tool_use"):
            name, given = text(block, "name"), part(block, "input")
            command = text(given, "command") if name == "Bash" else None
            event = Event(kind="command" if command else "tool", text=command or f"{name} {_json(given)}")
            turn.calls[text(block, "id")] = turn.add(event), block
        elif kind != "redacted_thinking" and not kind.endswith("tool_result"):
            self._warnings.add(f"the trace has a block of the unknown type {kind}")

    def _result(self, result: Json, line: Json) -> None:
        turn = self._turn
        if (call := turn.calls.pop(text(result, "tool_use_id"), None)) is None:
            return
        place, block = call
        event, name, given = turn.events[place], text(block, "name"), part(block, "input")
        shown, failed = _words(_blocks(result)), bool(result.get("is_error"))
        if event.kind == "command":
            turn.events[place] = _command(event.text, shown, failed, part(line, "toolUseResult"))
        elif name in _EDITORS and not failed:
            path = text(given, "file_path") or text(given, "notebook_path") or ""
            path = path.removeprefix(f"{text(self._first or {}, 'cwd')}/")
            # A sub-agent's trace has only the words.
            is_new = text(part(line, "toolUseResult"), "type") == "create" or shown.startswith("File created")
            turn.events[place] = Event(kind="file_change", text=path, change="added" if is_new else "changed")
        else:
            turn.events[place] = event.model_copy(update={"output": shown})
            if name == ANSWER_TOOL and not failed:
                turn.answer = turn.add(Event(kind="message", text=_json(given)))


def is_injected(line: Json, words: str) -> bool:
    """Claude Code speaks in the user's name too: skills, hooks, summaries and news of background tasks."""
    if line.get("isMeta") or line.get("isCompactSummary"):
        return True
    if origin := text(part(line, "origin"), "kind"):
        return origin != "human"
    return "promptSource" not in line and words.startswith(("[Request interrupted", "<local-command-"))


def _command(command: str, shown: str, failed: bool, details: Json) -> Event:
    if failed and (exited := _EXITED.match(shown)):
        return Event(kind="command", text=command, output=shown[exited.end() :], exit_code=int(exited[1]))
    # It hides the codes that it takes as harmless, such as grep's 1.
    unknown = failed or any(map(details.get, ("backgroundTaskId", "interrupted", "returnCodeInterpretation")))
    return Event(kind="command", text=command, output=shown, exit_code=None if unknown else 0)


def _blocks(holder: Json) -> list[Json]:
    content = holder.get("content")
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return [{"type": "text", "text": content}]


def _words(blocks: list[Json]) -> str:
    return "\n".join(words for block in blocks if (words := text(block, "text")) is not None)


def _json(value: Json) -> str:
    try:
        return printable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    except RecursionError:
        return ""
