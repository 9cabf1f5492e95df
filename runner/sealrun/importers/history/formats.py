"""Finds what was said in a Codex trace, a Claude Code trace or plain JSON Lines of messages."""

import json
import re
from collections import OrderedDict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from sealrun.actors.claude_code.trace import is_injected
from sealrun.actors.json_lines import Json, part, printable, text
from sealrun.importers.history.lines import Faults, numbered_objects

Format = Literal["codex", "claude-code", "plain"]
Role = Literal["user", "assistant", "summary"]

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "summary": "summary"}
_NOISE_ROLES = {"system", "developer", "tool", "function"}
_CODEX_LINES = {"session_meta", "event_msg", "response_item", "turn_context", "compacted"}
_CODEX_ROLES: dict[str | None, Role] = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_INJECTED = re.compile(
    r"<(system-reminder|environment_context|user_instructions|turn_aborted|task-notification"
    r"|subagent_notification|ide_opened_file|ide_selection|local-command-(?:stdout|stderr|caveat)"
    r"|bash-(?:input|stdout|stderr)|command-(?:name|message|args))>"
)
# How far back a rewind can reach.
_REMEMBERED_LINES = 100_000
_INJECTED_WHOLE = ("# AGENTS.md instructions for ", "[Request interrupted")


class Said(NamedTuple):
    role: Role
    text: str
    line: int
    time: datetime | None
    # After a rewind, the line that it continues from. What lies between was taken back.
    follows: int | None = None


class HistoryReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.faults = Faults(path)
        self.format: Format | None = None
        self._seen: set[int] = set()
        self._lines: OrderedDict[str, int] = OrderedDict()

    def read(self) -> Iterator[Said]:
        readers = {"codex": self._codex, "claude-code": self._claude_code, "plain": self._plain}
        for number, line in numbered_objects(self.path, self.faults):
            self.format = self.format or _format_of(line)
            follows = self._parent(line, number) if self.format == "claude-code" else None
            if self.format is None:
                if "type" not in line:
                    self.faults.add(number, "the line has no `role`, and is no line of a trace")
            elif found := readers[self.format](line, number):
                role, words = found
                words = _without_injected(words) if role == "user" and self.format != "plain" else words
                if words := words.replace("\r\n", "\n").replace("\0", "").strip():
                    yield Said(
                        role, words, number, self._time(line, number), follows if role == "user" else None
                    )

    def _parent(self, line: Json, number: int) -> int | None:
        self._lines.setdefault(text(line, "uuid") or "", number)
        if len(self._lines) > _REMEMBERED_LINES:
            self._lines.popitem(last=False)
        parent = text(line, "parentUuid")
        return self._lines.get(parent) if parent else None

    def _codex(self, line: Json, number: int) -> tuple[Role, str] | None:
        """Events only: each response item repeats one, or is something that Codex injected."""
        kind, payload = text(line, "type"), part(line, "payload")
        if kind is None or (kind in _CODEX_LINES and not payload):
            self.faults.add(number, "the line lacks the `type` or `payload` of a Codex trace")
        elif kind == "compacted":
            if summary := text(payload, "message"):
                return "summary", summary
            self.faults.add(number, "the compaction has no readable summary, so any earlier one stands")
        elif kind == "event_msg":
            event = part(payload, "item") if payload.get("type") == "item_completed" else payload
            if role := _CODEX_ROLES.get(text(event, "type")):
                return self._spoken(role, event.get("message", event.get("content")), number)
        return None

    def _claude_code(self, line: Json, number: int) -> tuple[Role, str] | None:
        # A line of the type `summary` is a title. It is written later, and can tell of what follows it.
        kind, message = text(line, "type"), part(line, "message")
        if kind is None:
            self.faults.add(number, "the line lacks the `type` of a Claude Code trace")
        if kind not in ("user", "assistant") or line.get("isSidechain"):
            return None
        content = message.get("content")
        if message.get("model") == "<synthetic>" or _has_tool_result(content):
            return None
        found = self._spoken("summary" if line.get("isCompactSummary") else _ROLES[kind], content, number)
        if not found or not found[1] or (found[0] == "user" and is_injected(line, found[1])):
            return None
        if name := text(line, "uuid"):
            # A resumed conversation repeats lines. Hashes take less room than the names.
            if hash(name) in self._seen:
                return None
            self._seen.add(hash(name))
        return found

    def _plain(self, line: Json, number: int) -> tuple[Role, str] | None:
        role = (text(line, "role") or "").strip().lower()
        if role in _NOISE_ROLES or (line.get("tool_calls") and not line.get("content")):
            return None
        if role not in _ROLES:
            self.faults.add(number, "`role` must be user, assistant or summary")
            return None
        given = line.get("text")
        return self._spoken(_ROLES[role], line.get("content") if given is None else given, number)

    def _spoken(self, role: Role, content: object, number: int) -> tuple[Role, str] | None:
        if not isinstance(content, str | list):
            self.faults.add(number, "the message has no text: `text` or `content` must be a string or a list")
            return None
        return role, printable("\n".join(_texts(content if isinstance(content, list) else [content])))

    def _time(self, line: Json, number: int) -> datetime | None:
        given = line.get("time", line.get("timestamp"))
        if given is None or given == "":
            return None
        try:
            if type(given) in (int, float):
                # As seconds, a larger number would lie beyond the year 5000.
                return datetime.fromtimestamp(given / 1000 if given > 1e11 else given, UTC)
            time = datetime.fromisoformat(str(given).strip())
        except (ValueError, OverflowError, OSError):
            self.faults.add(number, "the time is not ISO 8601 or Unix time. The message is kept without it")
            return None
        return time if time.tzinfo else time.replace(tzinfo=UTC)


def _format_of(line: Json) -> Format | None:
    if "role" in line:
        return "plain"
    if text(line, "type") in _CODEX_LINES and "payload" in line:
        return "codex"
    is_said = text(line, "type") in ("user", "assistant") and part(line, "message")
    return "claude-code" if is_said or ("type" in line and "sessionId" in line) else None


def _has_tool_result(content: object) -> bool:
    return isinstance(content, list) and any(
        isinstance(block, dict) and block.get("type") == "tool_result" for block in content
    )


def _texts(blocks: list[object]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield block
        elif isinstance(block, dict) and isinstance(block.get("text"), str):
            yield block["text"]
        elif isinstance(block, dict) and block.get("name") == "StructuredOutput":
            # Under an output schema, Claude Code's answer is this tool's input.
            yield json.dumps(block.get("input"), ensure_ascii=False)


def _without_injected(words: str) -> str:
    if words.startswith(_INJECTED_WHOLE):
        return ""
    kept, done, unclosed = [], 0, set()
    for opening in _INJECTED.finditer(words):
        if opening.start() < done or opening[1] in unclosed:
            continue
        closing = f"</{opening[1]}>"
        if (end := words.find(closing, opening.end())) < 0:
            unclosed.add(opening[1])
        else:
            kept.append(words[done : opening.start()])
            done = end + len(closing)
    return "".join([*kept, words[done:]])
