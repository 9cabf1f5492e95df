"""OpenAI's Codex CLI: how it is started, and what its stdout says."""

import json
from collections.abc import Iterable, Iterator

from pydantic import JsonValue

from sealrun.actors.codex import tools
from sealrun.actors.codex.history import CodexHistory
from sealrun.actors.codex.trace import CodexReader, read_counters
from sealrun.actors.codex.traffic import RULES
from sealrun.actors.interface import (
    GATEWAY,
    NEVER_MS,
    PLACEHOLDER_KEY,
    Adapter,
    CliFiles,
    Invocation,
    Output,
    is_conversation_id,
)
from sealrun.actors.json_lines import Warnings, read_objects, text
from sealrun.actors.trace import Trace
from sealrun.base.json_values import part
from sealrun.study.actor_kinds import Package
from sealrun.study.frozen.freeze import CONVERSATION
from sealrun.study.manifest.actor import Actor
from sealrun.study.manifest.providers import RETRY_SECONDS

# With analytics or plugins on, Codex waits about 5 s for a network before it exits.
# Its own retries and time limits are off: the gateway retries, and records every attempt.
_SETTINGS: dict[str, JsonValue] = {
    "check_for_update_on_startup": False,
    "model_provider": "gateway",
    "model_providers": {
        "gateway": {
            "name": "gateway",
            "base_url": f"{GATEWAY}/v1",
            "wire_api": "responses",
            "env_key": "OPENAI_API_KEY",
            "supports_websockets": False,
            "request_max_retries": 0,
            "stream_max_retries": 0,
            "stream_idle_timeout_ms": NEVER_MS,
        }
    },
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "features": {"plugins": False, "apps": False, "unbounded_connection_retries": False},
    "skills": {"bundled": {"enabled": False}},
}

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


class Codex(Adapter):
    """Runs `codex exec`, with the gateway as its one provider."""

    # The whole folder is needed: with the executable alone, every tool call of a code-mode model fails.
    package = Package("openai-codex-cli-bin", "codex_cli_bin", "bin/codex", r"^codex-cli (\S+)")
    examples = {
        "version": "0.162.0",
        "model": "gpt-5.5",
        "base_url": "https://api.openai.com/v1",
        "key_env": "OPENAI_API_KEY",
    }
    cache_prices = ("cached_input",)
    model_pattern = r"gpt|codex|o\d"
    wire_format = "responses"
    files = CliFiles(
        instructions=("AGENTS.md", "AGENTS.override.md"),
        skill_folders=(".agents/skills", ".codex/skills"),
        shadows={"AGENTS.md": "AGENTS.override.md"},
        home_folder=".codex",
    )
    traffic = RULES
    streams = "events"
    history = CodexHistory
    injected_openings = (
        "# AGENTS.md instructions", "<environment_context>", "<user_instructions>", "<skill>",
        "<turn_aborted>", "<subagent_notification>",
    )  # fmt: skip
    read_tool_call = staticmethod(tools.read_tool_call)
    scripted_tool = staticmethod(tools.scripted_tool)

    def invocation(self, actor: Actor, executable: str) -> Invocation:
        own: dict[str, JsonValue] = {"web_search": "live" if actor.web_search else "disabled"}
        if actor.effort:
            own["model_reasoning_effort"] = actor.effort
        if actor.mcp:
            own["mcp_servers"] = {
                name: {"command": server.command[0], "args": [*server.command[1:]], "env": {**server.env}}
                for name, server in actor.mcp.items()
            }
        # On the command line, so that they win over any config.toml, and an arm's HOME may bring its own.
        settings = dict(pair for layer in (_SETTINGS, own, actor.settings or {}) for pair in _dotted(layer))
        options = (
            "--json",
            "--skip-git-repo-check",
            # The container is the sandbox. Codex's own needs namespaces that the container denies.
            "--dangerously-bypass-approvals-and-sandbox",
            f"--model={actor.model}",
            *(word for key, value in settings.items() for word in ("-c", f"{key}={value}")),
            *(actor.args or ()),
            "-",
        )
        return Invocation(
            argv=(executable, "exec", *options),
            resume_argv=(executable, "exec", "resume", CONVERSATION, *options),
            env={"OPENAI_API_KEY": PLACEHOLDER_KEY},
            final_events=("turn.completed", "turn.failed"),
            retry_seconds=RETRY_SECONDS,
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
        return CodexReader().read(trace)

    def is_trace(self, path: str) -> bool:
        return path.startswith(".codex/sessions/") and path.endswith(".jsonl")


def _dotted(settings: dict[str, JsonValue], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Codex splits a key at every dot, so a table whose own keys have one is given whole."""
    for key, value in settings.items():
        if isinstance(value, dict) and value and not any("." in inner or "=" in inner for inner in value):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _toml(value)


def _toml(value: JsonValue) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
