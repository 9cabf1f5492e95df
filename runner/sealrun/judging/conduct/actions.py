"""What an actor observably did in one call: its words, its tool calls and its writes."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sealrun.actors.adapter import Adapter
from sealrun.actors.trace import Event
from sealrun.base.json_values import load, text
from sealrun.scoring.calls.finished_call import FinishedCall
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots import trees
from sealrun.wire.exchange import read_request

Source = Literal["gateway", "trace", "response", "snapshot"]

_LITERAL = r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`$]*`)"""
_PROGRAM_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*{_LITERAL}\s*[,}}]""")
_PROGRAM_TOOL = re.compile(r"\btools\.(\w+)\(")
_SHELL_TOOLS = ("exec_command", "shell_command", "shell")


class Action(NamedTuple):
    kind: Literal["commentary", "command", "tool"]
    source: Source
    # The words, the command line, or the tool's arguments.
    text: str
    tool: str = ""
    folder: str = "."


def actions_of(objects: ObjectReader, adapter: Adapter, call: FinishedCall) -> list[Action]:
    """The gateway's record, and from the trace only what that record cannot show."""
    recorded = list(_commentary(objects, call))
    has_gaps = call.receipt.gateway != "closed" or not call.traffic.forwarded
    for _, reply in call.traffic.forwarded:
        for use in reply.tool_calls:
            if use.name == "exec" and use.free_text:
                found, is_whole = _of_program(use.arguments)
                recorded += found
                has_gaps |= not is_whole
            else:
                recorded.append(_of_tool(use.name, use.arguments, "gateway"))
    unmatched = Counter(map(_identity, recorded))
    for action in filter(None, map(_of_event, _events(objects, adapter, call))):
        if unmatched[_identity(action)]:
            unmatched[_identity(action)] -= 1
        elif has_gaps or action.kind == "commentary":
            recorded.append(action)
    return recorded


def _identity(action: Action) -> tuple[str, str]:
    return action.kind, action.tool or action.text.strip()


def _commentary(objects: ObjectReader, call: FinishedCall) -> Iterator[Action]:
    """The model's words as later requests repeat them, less each conversation's history and the answers."""
    history: dict[str | None, Counter[str]] = {}
    said: dict[str | None, Counter[str]] = {}
    for exchange, _ in call.traffic.forwarded:
        if request := read_request(exchange, objects.read(exchange.request)):
            words = Counter(m.text.strip() for m in request.messages if m.role == "assistant")
            new = words - history.setdefault(request.conversation, words)
            said[request.conversation] = said.get(request.conversation, Counter()) | new
    answers = {"", *((reply.text or "").strip() for _, reply in call.traffic.forwarded)}
    for counter in said.values():
        yield from (
            Action("commentary", "gateway", each) for each in counter.elements() if each not in answers
        )


def _of_tool(name: str, arguments: str, source: Source) -> Action:
    given = load(arguments.encode(errors="replace")) or {}
    command, argv = text(given, "cmd") or text(given, "command"), given.get("command")
    if isinstance(argv, list):
        command = shlex.join(text(word) or "" for word in argv)
    if name == "write_stdin":
        command = text(given, "chars")
    if command:
        return Action("command", source, command, folder=text(given, "workdir") or ".")
    return Action("tool", source, arguments, name)


def _of_program(program: str) -> tuple[list[Action], bool]:
    """The calls in a program of Codex's code mode, and whether all their arguments could be read."""
    actions, is_whole = [], True
    pieces = _PROGRAM_TOOL.split(program)
    for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        if name not in _SHELL_TOOLS:
            actions.append(Action("tool", "gateway", rest, name))
        elif found := _PROGRAM_COMMAND.search(rest):
            folder = re.search(rf"""\bworkdir["']?\s*:\s*{_LITERAL}""", rest)
            where = _unquoted(folder[1]) if folder else "."
            actions.append(Action("command", "gateway", _unquoted(found[1]), folder=where))
        else:
            is_whole = False
    return actions or [Action("tool", "gateway", program, "exec")], is_whole and bool(actions)


def _unquoted(literal: str) -> str:
    try:
        return text(json.loads(literal)) or ""
    except ValueError:
        return re.sub(r"\\(.)", lambda found: "\n" if found[1] == "n" else found[1], literal[1:-1])


def _events(objects: ObjectReader, adapter: Adapter, call: FinishedCall) -> Iterator[Event]:
    """Of every trace, a sub-agent's too, less what it held when the call began."""
    for path, digest in sorted(call.receipt.traces.items()):
        before, known = trees.find(objects, call.call.home, path), 0
        if before and before.kind == "file" and before.digest:
            known = sum(len(turn.events) for turn in adapter.read_trace(objects.stream(before.digest)).turns)
        turns = adapter.read_trace(objects.stream(digest)).turns
        yield from [event for turn in turns for event in turn.events][known:]


def _of_event(event: Event) -> Action | None:
    if event.kind == "tool":
        name, _, arguments = event.text.partition(" ")
        return _of_tool(name, arguments, "trace")
    if event.kind == "command":
        return Action("command", "trace", event.text)
    return Action("commentary", "trace", event.text) if event.kind == "commentary" and event.text else None


def writes_of(objects: ObjectReader, call: FinishedCall) -> Iterator[trees.Change]:
    """Paths in HOME start with ~/."""
    receipt = call.receipt
    for prefix, old, new in (
        ("", receipt.workspace_before, receipt.workspace),
        ("~/", call.call.home, receipt.home),
    ):
        for change in trees.diff_files(objects, old, new or old):
            yield change._replace(path=prefix + change.path)
