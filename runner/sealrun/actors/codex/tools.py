"""Codex's tools: how a script calls them, and how the audit and the checks read a call."""

import json
import re
from collections.abc import Callable, Mapping

from sealrun.actors.codex.trace import command_line
from sealrun.actors.interface import ScriptedWork
from sealrun.actors.trace import Action
from sealrun.base.json_values import load, text
from sealrun.wire.messages import Request, ToolCall

# The longest wait. After it, the tool returns while the command goes on.
_WAIT_MS = 30_000
_SHELLS: dict[str, Callable[[str], dict[str, object]]] = {
    "exec_command": lambda command: {"cmd": command, "yield_time_ms": _WAIT_MS},
    "shell_command": lambda command: {"command": command},
    "shell": lambda command: {"command": ["bash", "-c", command]},
}
_LITERAL = r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`$]*`)"""
_PROGRAM_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*{_LITERAL}\s*[,}}]""")
_PROGRAM_TOOL = re.compile(r"\btools\.(\w+)\(")
# The tools that run a command, or type into one that is running.
_RUNNERS = (*_SHELLS, "local_shell", "write_stdin")
_ANY_USE_OF_TOOLS = re.compile(r"\btools\b(?:\.(\w+)\()?")
# An object that spells its command out, after nothing but plain values.
_SPELT_OUT = re.compile(
    rf"""\s*\{{(?:\s*["']?\w+["']?\s*:\s*(?:{_LITERAL}|\w+)\s*,){{0,20}}?"""
    rf"""\s*["']?(?:cmd|command|chars)["']?\s*:\s*{_LITERAL}\s*[,}}]"""
)


def scripted_tool(request: Request, work: ScriptedWork) -> tuple[str, str] | None:
    patch = _patch(work.files)
    shell = next((name for name in _SHELLS if name in request.tools), None)
    if shell is None and "exec" in request.text_tools:
        return "exec", _program(patch, work.command if patch else work.as_shell)
    # Two calls in one reply may run in either order, so a rule with a command writes through the shell.
    if patch and work.command is None and "apply_patch" in request.tools:
        return "apply_patch", patch if "apply_patch" in request.text_tools else json.dumps({"input": patch})
    return (shell, json.dumps(_SHELLS[shell](work.as_shell))) if shell else None


def _patch(files: Mapping[str, str]) -> str | None:
    """None if there is nothing to write, or a patch could not say it exactly."""
    if not files or any("\r" in body or "\n" in path or path != path.strip() for path, body in files.items()):
        return None
    lines = ["*** Begin Patch"]
    for path, body in files.items():
        lines += [f"*** Add File: {path}", *(f"+{line}" for line in body.split("\n")[:-1])]
    return "\n".join([*lines, "*** End Patch", ""])


def _program(patch: str | None, command: str | None) -> str:
    """JavaScript for code mode. It prints what the function tools print, so one rule reads both."""
    lines = [f'// @exec: {{"yield_time_ms": {2 * _WAIT_MS}}}']
    if patch:
        lines.append(f"await tools.apply_patch({json.dumps(patch)});")
        lines.append('text("Success. Updated the following files:");')
    if command:
        lines.append(
            f"const done = await tools.exec_command({json.dumps(_SHELLS['exec_command'](command))});"
        )
        lines.append('text("Process exited with code " + done.exit_code + "\\nOutput:\\n" + done.output);')
    return "\n".join(lines)


def read_tool_call(call: ToolCall) -> tuple[list[Action], bool] | None:
    if call.name == "exec" and call.free_text:
        return _of_program(call.arguments)
    if call.name != "write_stdin":
        return None
    given = load(call.arguments.encode(errors="replace"))
    if typed := text(given, "chars"):
        return [Action("command", "gateway", typed, folder=text(given, "workdir") or ".")], True
    return [Action("tool", "gateway", call.arguments, call.name)], True


def commands_of(call: ToolCall) -> tuple[list[str], bool]:
    if call.name == "exec" and call.free_text:
        return _commands_of_program(call.arguments)
    given = load(call.arguments.encode(errors="replace")) if call.name in _RUNNERS else None
    command = given and (text(given, "cmd") or text(given, "chars") or command_line(given))
    return [command] if command else [], True


def _commands_of_program(program: str) -> tuple[list[str], bool]:
    """A program of code mode may also compute a command, or reach a tool by another name."""
    commands, is_whole, end = [], True, 0
    while use := _ANY_USE_OF_TOOLS.search(program, end):
        end = use.end()
        if use[1] in _RUNNERS and (found := _SPELT_OUT.match(program, end)):
            commands.append(_unquoted(found[2]))
            end = found.end()
        elif use[1] is None or use[1] in _RUNNERS:
            is_whole = False
    return list(filter(None, commands)), is_whole


def _of_program(program: str) -> tuple[list[Action], bool]:
    """The calls in a program of code mode, and whether all their arguments could be read."""
    actions, is_whole = [], True
    pieces = _PROGRAM_TOOL.split(program)
    for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        if name not in _SHELLS:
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
