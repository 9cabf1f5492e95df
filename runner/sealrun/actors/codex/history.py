"""Reads what was said in a Codex rollout file, for `import history`."""

from sealrun.actors.history import HistoryFormat, Role, UnreadableLineError, words_of
from sealrun.actors.json_lines import text
from sealrun.base.json_values import Json, part

_LINES = {"session_meta", "event_msg", "response_item", "turn_context", "compacted"}
_ROLES: dict[str | None, Role] = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}


class CodexHistory(HistoryFormat):
    """Reads events only: each response item repeats one, or is something that Codex injected."""

    injected_tags = ("environment_context", "user_instructions", "turn_aborted", "subagent_notification")
    injected_openings = ("# AGENTS.md instructions for ",)

    def recognises(self, line: Json) -> bool:
        return text(line, "type") in _LINES and "payload" in line

    def said(self, line: Json) -> tuple[Role, str] | None:
        kind, payload = text(line, "type"), part(line, "payload")
        if kind is None or (kind in _LINES and not payload):
            raise UnreadableLineError("the line lacks the `type` or `payload` of a Codex trace")
        if kind == "compacted":
            if summary := text(payload, "message"):
                return "summary", summary
            raise UnreadableLineError("the compaction has no readable summary, so any earlier one stands")
        event = part(payload, "item") if payload.get("type") == "item_completed" else payload
        if kind == "event_msg" and (role := _ROLES.get(text(event, "type"))):
            return role, words_of(event.get("message", event.get("content")))
        return None
