"""Reads from Claude Code's stdout which MCP servers, hooks and plug-ins did not start."""

import re
from collections.abc import Iterator

from sealrun.actors.json_lines import Warnings, integer, text
from sealrun.base.json_values import Json, objects

# A shell's codes for a program that cannot be run, and what interpreters say of a missing script or library.
_CANNOT_RUN = (126, 127)
_MISSING = re.compile(r"\S+: (?:can't open file|No module named|\d+: cannot open)|node:internal/modules/")


class StartReader:
    """Takes the events in order. The actor's commands can print to stdout too, but only once they run."""

    def __init__(self) -> None:
        self.at_start, self.later, self.failed_hooks = Warnings(), Warnings(), Warnings()
        self._model_spoke = False

    def take(self, event: Json) -> None:
        kind, subtype = text(event, "type"), text(event, "subtype")
        self._model_spoke |= kind in ("assistant", "stream_event", "result")
        if kind == "system" and subtype == "init" and not self._model_spoke:
            for fault in _of_init(event):
                self.at_start.add(fault)
        elif kind == "system" and subtype == "hook_response":
            self._take_hook(event)

    def _take_hook(self, event: Json) -> None:
        outcome, name = text(event, "outcome"), text(event, "hook_name")
        if outcome == "cancelled" and not self._model_spoke:
            self.at_start.add(f"the hook {name} did not end within its time limit")
        elif outcome == "error":
            said, code = " ".join((text(event, "stderr") or "").split()), integer(event, "exit_code")
            fault = f"the hook {name} exited with {code}" + (f": {said[-200:]}" if said else "")
            if code in _CANNOT_RUN or _MISSING.match(said):
                (self.later if self._model_spoke else self.at_start).add(fault)
            # Later, a hook may fail on purpose, to refuse what the agent does.
            elif not self._model_spoke:
                self.failed_hooks.add(fault)


def _of_init(init: Json) -> Iterator[str]:
    for server in objects(init, "mcp_servers"):
        if (status := text(server, "status")) in ("failed", "needs-auth"):
            yield f"the MCP server {text(server, 'name')} did not start: {status}"
    for error in objects(init, "plugin_errors"):
        yield f"the plug-in {text(error, 'plugin')} did not load: {text(error, 'message')}"
