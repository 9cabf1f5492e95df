"""Reads a Codex rollout file, in the forms that versions 0.133 to 0.169 write."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from sealrun.actors.json_lines import integer, printable, text
from sealrun.actors.trace import Event, Trace, TraceReader, Turn
from sealrun.base.json_values import Json, load, part
from sealrun.evidence.capture import Usage
from sealrun.store.snapshots.trees import Effect
from sealrun.wire.usage import add_usage

_COUNTERS = {
    "input": "input_tokens",
    "cached_input": "cached_input_tokens",
    "cache_write_input": "cache_write_input_tokens",
    "output": "output_tokens",
    "reasoning": "reasoning_output_tokens",
}
_CHANGES: dict[str | None, Effect] = {"add": "added", "update": "changed", "delete": "removed"}
# Bookkeeping, and second copies of what is read from another line.
_QUIET_LINES = {"world_state", "compacted", "inter_agent_communication", "inter_agent_communication_metadata"}
_QUIET_EVENTS = {
    "thread_settings_applied",
    "context_compacted",
    "agent_reasoning_raw_content",
    "exec_command_end",
    "mcp_tool_call_end",
    "web_search_end",
    "view_image_tool_call",
    "error",
}
_QUIET_ITEMS = {"ContextCompaction", "CollabAgentToolCall", "SubAgentActivity", "McpToolCall", "ImageView"}
_QUIET_RESPONSES = {"message", "agent_message", "reasoning", "additional_tools", "compaction"}
_CALLS = {"function_call", "custom_tool_call", "tool_search_call", "web_search_call"}
_RESULTS = {"function_call_output", "custom_tool_call_output", "tool_search_output"}
_EXITED = re.compile(r"^(?:Process exited with code|Exit code:) (-?[0-9]{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID ([0-9]{1,10})$", re.MULTILINE)


def read_counters(counters: Json) -> Usage | None:
    found = {name: integer(counters, key) for name, key in _COUNTERS.items()}
    return Usage(**found) if any(count is not None for count in found.values()) else None


@dataclass
class _Step:
    """An event that later lines may still add to."""

    event: Event
    output: list[str] = field(default_factory=list)
    # Codex's own account of the command came, which the text shown to the model must not overwrite.
    settled: bool = False
    # Another event says the same better.
    superseded: bool = False

    def finish(self) -> Event:
        return self.event.model_copy(update={"output": "".join(self.output)}) if self.output else self.event


@dataclass
class _OpenTurn:
    model: str | None = None
    effort: str | None = None
    seconds: float | None = None
    response: str | None = None
    steps: list[_Step] = field(default_factory=list)
    # Usage that was worked out from cumulative counters. It stands only until a response's own record comes.
    differenced: list[_Step] = field(default_factory=list)
    has_records: bool = False
    last_said: _Step | None = None

    def add(self, event: Event) -> _Step:
        self.steps.append(_Step(event))
        return self.steps[-1]

    def finish(self) -> Turn:
        for step in self.differenced:
            step.superseded = self.has_records
        events = tuple(step.finish() for step in self.steps if not step.superseded)
        return Turn(
            prompt=next((event.text for event in events if event.kind == "prompt"), None),
            response=self.response,
            model=self.model,
            effort=self.effort,
            seconds=self.seconds,
            usage=add_usage(event.usage for event in events if event.usage),
            events=events,
        )


class CodexReader(TraceReader[_OpenTurn]):
    """Turns one rollout file into a Trace."""

    def __init__(self) -> None:
        super().__init__(_OpenTurn)
        self._meta: Json | None = None
        self._total = Usage()
        # Tool calls by their id, and commands that outlived their call by their process's id.
        self._calls: dict[str | None, _Step] = {}
        self._running: dict[str, _Step] = {}
        self._polls: dict[str | None, _Step] = {}
        # The versions that write `item_completed` also say when a turn failed.
        self._marks_failure = False

    def _trace(self) -> Trace:
        meta = self._meta or {}
        return Trace(
            conversation=text(meta, "id"),
            is_sub_agent="subagent" in part(meta, "source") or text(meta, "thread_source") == "subagent",
            version=text(meta, "cli_version"),
            turns=tuple(turn.finish() for turn in self._turns),
            warnings=self._warnings.all(),
        )

    def _take(self, line: Json) -> None:
        kind, payload = text(line, "type"), part(line, "payload")
        if self._is_inherited(line):
            return
        if kind == "session_meta":
            # A forked conversation repeats its parent's line after its own.
            self._meta = self._meta or payload
        elif kind == "turn_context":
            self._turn.model, self._turn.effort = text(payload, "model"), text(payload, "effort")
        elif kind == "token_usage_record":
            if usage := read_counters(part(payload, "usage")):
                self._turn.has_records = True
                self._turn.add(Event(kind="usage", usage=usage))
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "response_item":
            self._response(payload)
        elif kind not in _QUIET_LINES:
            self._warnings.add(f"the trace has a line of the unknown type {kind}")

    def _is_inherited(self, line: Json) -> bool:
        """A forked sub-agent's trace opens with a copy of its parent's turns."""
        ordinal = integer(line, "ordinal")
        return ordinal is not None and ordinal < (
            integer(self._meta or {}, "subagent_history_start_ordinal") or 0
        )

    def _event(self, event: Json) -> None:
        kind = text(event, "type")
        if kind == "task_started":
            self._turns.append(_OpenTurn())
        elif kind in ("task_complete", "turn_aborted"):
            self._end(event, aborted=kind == "turn_aborted")
        elif kind == "token_count":
            self._count(read_counters(part(part(event, "info"), "total_token_usage")))
        elif kind == "item_completed":
            self._item(part(event, "item"))
        elif kind == "user_message":
            self._turn.add(Event(kind="prompt", text=text(event, "message") or ""))
        elif kind == "agent_message":
            self._say(text(event, "message") or "", text(event, "phase"))
        elif kind == "agent_reasoning":
            self._turn.add(Event(kind="reasoning", text=text(event, "text") or ""))
        elif kind == "patch_apply_end":
            self._patch(event, text(event, "call_id"))
        elif kind not in _QUIET_EVENTS:
            self._warnings.add(f"the trace has an event of the unknown type {kind}")

    def _item(self, item: Json) -> None:
        kind = text(item, "type")
        if kind == "UserMessage":
            self._marks_failure = True
            self._turn.add(Event(kind="prompt", text="".join(_texts(item, "content"))))
        elif kind == "AgentMessage":
            self._say("".join(_texts(item, "content")), text(item, "phase"))
        elif kind == "Reasoning":
            for summary in _texts(item, "summary_text"):
                self._turn.add(Event(kind="reasoning", text=summary))
        elif kind == "CommandExecution":
            self._command(item)
        elif kind == "FileChange":
            self._patch(item, text(item, "id"))
        elif kind not in _QUIET_ITEMS:
            self._warnings.add(f"the trace has an item of the unknown type {kind}")

    def _response(self, item: Json) -> None:
        kind = text(item, "type")
        if kind in _CALLS:
            self._call(item, text(item, "name") or str(kind))
        elif kind in _RESULTS:
            self._result(text(item, "call_id"), "".join(_texts(item, "output")))
        elif kind not in _QUIET_RESPONSES:
            self._warnings.add(f"the trace has a response item of the unknown type {kind}")

    def _say(self, words: str, phase: str | None) -> None:
        event = Event(kind="message" if phase == "final_answer" else "commentary", text=words)
        self._turn.last_said = self._turn.add(event)

    def _end(self, event: Json, aborted: bool) -> None:
        turn, milliseconds = self._turn, integer(event, "duration_ms")
        turn.seconds = None if milliseconds is None else milliseconds / 1000
        if aborted or event.get("error") is not None:
            return
        turn.response, said = text(event, "last_agent_message"), turn.last_said
        if turn.response is None and self._marks_failure:
            # As on stdout, a turn that completed has a response, even if an empty one.
            turn.response = said.event.text if said else ""
        elif said and said.event.text == turn.response:
            # Not every provider marks the phase.
            said.event = Event(kind="message", text=said.event.text)

    def _count(self, total: Usage | None) -> None:
        """Differences the running total. `last_token_usage` is repeated and estimated, so it is not read."""
        if total is None:
            return
        before, self._total = self._total, total
        own = {name: count - (getattr(before, name) or 0) for name, count in total if count is not None}
        if min(own.values()) < 0:
            self._warnings.add("the trace's token counters went down, and were taken to have restarted")
            own = total.model_dump(exclude_none=True)
        if any(own.values()):
            self._turn.differenced.append(self._turn.add(Event(kind="usage", usage=Usage(**own))))

    def _call(self, item: Json, name: str) -> None:
        call, given = text(item, "call_id"), text(item, "arguments") or text(item, "input") or ""
        arguments = load(given.encode()) or {}
        command = text(arguments, "cmd") or command_line(arguments)
        if name in ("exec_command", "shell_command", "shell") and command:
            self._calls[call] = self._turn.add(Event(kind="command", text=command))
            return
        self._calls[call] = self._turn.add(Event(kind="tool", text=f"{name} {given}".rstrip()))
        if name == "write_stdin" and (polled := self._running.get(str(integer(arguments, "session_id")))):
            self._polls[call] = polled

    def _result(self, call: str | None, shown: str) -> None:
        step = self._calls.get(call)
        if step and step.event.kind == "tool":
            step.output.append(shown)
            step = self._polls.pop(call, None)
        if step is None or step.settled:
            return
        # Only the head is Codex's own. The command can print lines that look like it.
        head, found, output = shown.partition("\nOutput:\n")
        step.output.append(output if found else shown)
        if found and (exited := _EXITED.search(head)):
            step.event = step.event.model_copy(update={"exit_code": int(exited[1])})
        elif found and (running := _RUNNING.search(head)):
            self._running[running[1]] = step

    def _command(self, item: Json) -> None:
        code = integer(item, "exit_code", signed=True)
        event = Event(kind="command", text=command_line(item), exit_code=code)
        step = self._calls.get(text(item, "id"))
        if step is None or step.event.kind != "command":
            # In code mode a script runs the commands, and no tool call stands for one.
            step = self._turn.add(event)
        step.event, step.output, step.settled = event, [text(item, "aggregated_output") or ""], True

    def _patch(self, patch: Json, call: str | None) -> None:
        if text(patch, "status") != "completed":
            return
        if (step := self._calls.get(call)) and step.event.kind == "tool":
            step.superseded = True
        changes, folder = part(patch, "changes"), f"{text(self._meta or {}, 'cwd')}/"
        for path in sorted(changes):
            change = part(changes, path)
            effects = [(printable(path), _CHANGES.get(text(change, "type")))]
            if moved := text(change, "move_path"):
                effects = [(printable(path), "removed"), (moved, "added")]
            for name, effect in effects:
                self._turn.add(Event(kind="file_change", text=name.removeprefix(folder), change=effect))


def _texts(value: Json, key: str) -> Iterator[str]:
    """Text comes as a string, a list of strings or a list of parts."""
    found = value.get(key)
    for piece in found if isinstance(found, list) else [found]:
        words = piece.get("text") if isinstance(piece, dict) else piece
        if isinstance(words, str):
            yield printable(words)


def command_line(value: Json) -> str:
    """What the model wrote, without the shell that Codex wraps around it."""
    words = list(_texts(value, "command"))
    if len(words) == 1 or (len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc")):
        return words[-1]
    return shlex.join(words)
