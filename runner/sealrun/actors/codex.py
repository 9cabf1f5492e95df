"""OpenAI's Codex CLI: how it is started, and what its stdout says."""

import json
from collections.abc import Iterable

from sealrun.actors.adapter import GATEWAY, PLACEHOLDER_KEY, Invocation, Output, is_conversation_id
from sealrun.actors.codex_trace import read_counters, read_trace
from sealrun.actors.jsonlines import Warnings, part, read_objects, text
from sealrun.actors.trace import Trace
from sealrun.study.freeze import CONVERSATION
from sealrun.study.manifest import Actor

# With analytics or plugins on, Codex waits about 5 s for a network before it exits.
# Its own retries are off, so that every attempt is one that the study declared.
CONFIG = f"""\
check_for_update_on_startup = false

[model_providers.gateway]
name = "gateway"
base_url = "{GATEWAY}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
supports_websockets = false
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false
unbounded_connection_retries = false

[skills.bundled]
enabled = false
"""

_QUIET_EVENTS = {"turn.started", "item.started", "item.updated"}
_QUIET_ITEMS = {
    "reasoning",
    "command_execution",
    "file_change",
    "mcp_tool_call",
    "collab_tool_call",
    "web_search",
    "todo_list",
}


class Codex:
    packaged = True

    def invocation(self, actor: Actor, executable: str) -> Invocation:
        # On the command line these win over a .codex/config.toml in the workspace.
        settings = {"model_provider": "gateway", "web_search": "disabled"}
        if actor.effort:
            settings["model_reasoning_effort"] = actor.effort
        options = (
            "--json",
            "--skip-git-repo-check",
            # The container is the sandbox. Codex's own needs namespaces that the container denies.
            "--dangerously-bypass-approvals-and-sandbox",
            f"--model={actor.model}",
            *(word for key, value in settings.items() for word in ("-c", f"{key}={json.dumps(value)}")),
            "-",
        )
        return Invocation(
            argv=(executable, "exec", *options),
            resume_argv=(executable, "exec", "resume", CONVERSATION, *options),
            env={"OPENAI_API_KEY": PLACEHOLDER_KEY},
            home_files={".codex/config.toml": CONFIG.encode()},
            final_events=("turn.completed", "turn.failed"),
        )

    def read_output(self, stdout: Iterable[bytes]) -> Output:
        warnings = Warnings()
        conversation = message = response = failure = counters = None
        for event in read_objects(stdout, "stdout", warnings):
            kind, item = text(event, "type"), part(event, "item")
            if kind == "thread.started":
                thread = text(event, "thread_id") or ""
                conversation = thread if is_conversation_id(thread) else None
            elif kind == "turn.completed":
                # Stdout does not mark commentary: the last message is the answer only once the turn ends.
                response, failure = message or "", None
                counters = read_counters(part(event, "usage"))
            elif kind == "turn.failed":
                failure = text(part(event, "error"), "message") or "no reason given"
            elif kind == "error" or (kind == "item.completed" and text(item, "type") == "error"):
                warnings.add(f"Codex reported: {text(item or event, 'message')}")
            elif kind == "item.completed" and text(item, "type") == "agent_message":
                message = text(item, "text")
            elif kind == "item.completed":
                if text(item, "type") not in _QUIET_ITEMS:
                    warnings.add(f"stdout has an item of the unknown type {text(item, 'type')}")
            elif kind not in _QUIET_EVENTS:
                warnings.add(f"stdout has an event of the unknown type {kind}")
        return Output(
            response,
            conversation=conversation,
            failure=failure,
            counters=counters,
            cumulative=True,
            warnings=warnings.all(),
        )

    def read_trace(self, trace: Iterable[bytes]) -> Trace:
        return read_trace(trace)

    def is_trace(self, path: str) -> bool:
        return path.startswith(".codex/sessions/") and path.endswith(".jsonl")
