"""Turning a rule's `run` and `write` into calls of the tools that a request offers."""

import json
import posixpath
import shlex
from collections.abc import Callable

from sealrun.wire.messages import Request

# Codex's longest wait. After it, the tool returns while the command goes on.
_WAIT_MS = 30_000

_SHELLS: dict[str, Callable[[str], dict[str, object]]] = {
    "exec_command": lambda command: {"cmd": command, "yield_time_ms": _WAIT_MS},
    "shell_command": lambda command: {"command": command},
    "shell": lambda command: {"command": ["bash", "-c", command]},
    "Bash": lambda command: {"command": command},
    "bash": lambda command: {"command": command},
}
# Claude Code takes an answer that has a schema as the arguments of this tool.
ANSWER_TOOL = "StructuredOutput"


class NoToolError(Exception):
    """The request offers no tool that could do what the rule says."""


def tool_use(request: Request, command: str | None, files: dict[str, str]) -> tuple[str, str]:
    """The name and arguments of one call that writes the files and then runs the command."""
    # A patch can only add whole lines, so every way of writing does the same.
    files = {path: text + "\n" if text and text[-1] != "\n" else text for path, text in files.items()}
    patch = _patch(files)
    shell = next((name for name in _SHELLS if name in request.tools), None)
    if shell is None and "exec" in request.text_tools:
        return "exec", _program(patch, command if patch else _shell_text(files, command))
    # Two calls in one reply may run in either order, so a rule with a command writes through the shell.
    if patch and command is None and "apply_patch" in request.tools:
        return "apply_patch", patch if "apply_patch" in request.text_tools else json.dumps({"input": patch})
    # With some models, Claude Code's Write refuses to replace a file that it has not read.
    if shell is None and len(files) == 1 and command is None and "Write" in request.tools:
        [(path, text)] = files.items()
        return "Write", json.dumps({"file_path": path, "content": text})
    if shell is None:
        raise NoToolError(
            f"it needs a shell tool ({', '.join(_SHELLS)} or Codex's exec), and the request offers "
            f"{', '.join(request.tools) or 'no tools'}. Use `tool`, or add `offers` to its `when`."
        )
    return shell, json.dumps(_SHELLS[shell](_shell_text(files, command)))


def _patch(files: dict[str, str]) -> str | None:
    """None if there is nothing to write, or a patch could not say it exactly."""
    if not files or any("\r" in text or "\n" in path or path != path.strip() for path, text in files.items()):
        return None
    lines = ["*** Begin Patch"]
    for path, text in files.items():
        lines += [f"*** Add File: {path}", *(f"+{line}" for line in text.split("\n")[:-1])]
    return "\n".join([*lines, "*** End Patch", ""])


def _shell_text(files: dict[str, str], command: str | None) -> str:
    writes = [
        f"mkdir -p -- {shlex.quote(posixpath.dirname(path) or '.')} && "
        f"printf %s {shlex.quote(text)} > {shlex.quote(path)} || exit"
        for path, text in files.items()
    ]
    return "\n".join([*writes, command] if command else writes)


def _program(patch: str | None, command: str | None) -> str:
    """JavaScript for Codex's code mode. It prints what the function tools print, so one rule reads both."""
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
