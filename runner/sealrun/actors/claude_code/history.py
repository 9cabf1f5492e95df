"""Reads what was said in a Claude Code transcript, for `import history`."""

import json
from collections import OrderedDict

from sealrun.actors.claude_code.trace import ANSWER_TOOL, is_injected
from sealrun.actors.history import HistoryFormat, Role, UnreadableLineError, words_of
from sealrun.actors.json_lines import text
from sealrun.base.json_values import Json, at, objects, part

# How far back a rewind can reach.
_REMEMBERED_LINES = 100_000


class ClaudeCodeHistory(HistoryFormat):
    """Reads the main conversation, and follows its rewinds."""

    injected_tags = (
        "system-reminder", "task-notification", "ide_opened_file", "ide_selection",
        "local-command-(?:stdout|stderr|caveat)", "bash-(?:input|stdout|stderr)",
        "command-(?:name|message|args)",
    )  # fmt: skip
    injected_openings = ("[Request interrupted",)

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._lines: OrderedDict[str, int] = OrderedDict()

    def recognises(self, line: Json) -> bool:
        is_said = text(line, "type") in ("user", "assistant") and bool(part(line, "message"))
        return is_said or ("type" in line and "sessionId" in line)

    def said(self, line: Json) -> tuple[Role, str] | None:
        # A line of the type `summary` is a title. It is written later, and can tell of what follows it.
        kind, message = text(line, "type"), part(line, "message")
        if kind is None:
            raise UnreadableLineError("the line lacks the `type` of a Claude Code trace")
        if (
            kind not in ("user", "assistant")
            or line.get("isSidechain")
            or message.get("model") == "<synthetic>"
        ):
            return None
        content = message.get("content")
        if any(block.get("type") == "tool_result" for block in objects(content)):
            return None
        role: Role = "summary" if line.get("isCompactSummary") else "user" if kind == "user" else "assistant"
        words = words_of(list(map(_with_answer, content)) if isinstance(content, list) else content)
        if not words or (role == "user" and is_injected(line, words)):
            return None
        if name := text(line, "uuid"):
            # A resumed conversation repeats lines. Hashes take less room than the names.
            if hash(name) in self._seen:
                return None
            self._seen.add(hash(name))
        return role, words

    def parent(self, line: Json, number: int) -> int | None:
        self._lines.setdefault(text(line, "uuid") or "", number)
        if len(self._lines) > _REMEMBERED_LINES:
            self._lines.popitem(last=False)
        parent = text(line, "parentUuid")
        return self._lines.get(parent) if parent else None


def _with_answer(block: object) -> object:
    """Under an output schema, the answer is a tool's input."""
    return json.dumps(at(block, "input"), ensure_ascii=False) if at(block, "name") == ANSWER_TOOL else block
