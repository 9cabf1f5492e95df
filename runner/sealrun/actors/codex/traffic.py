"""What Codex puts in its requests and events that a replay must allow for, or a publication must remove."""

import re

from sealrun.wire.traffic_rules import DATE, NUMBER, UUID, TrafficRules, VolatileText, under

_COUNTS = (
    *("input_tokens", "cached_input_tokens", "cache_write_input_tokens"),
    *("output_tokens", "reasoning_output_tokens", "total_tokens"),
)
# Stdout and a trace each have their own form of an item.
_ITEM = (
    *("type", "id", "role", "phase", "status", "text", "message", "error.message"),
    *("summary_text", "raw_content", "encrypted_content", *under("content summary", "type text")),
    *("command", "cwd", "aggregated_output", "exit_code", "changes.*", "items.*", "query", "prompt"),
    *("call_id", "name", "namespace", "server", "tool", "tools.*", "arguments.*", "input", "action.*"),
    *("output.*", "result.*"),
)
_PAYLOAD = (
    *_ITEM,
    *under("item", *_ITEM),
    *("cli_version", "originator", "source.*", "thread_source", "subagent_history_start_ordinal"),
    *("thread_id", "turn_id", "model", "effort", "approval_policy", "sandbox_policy.type"),
    *("last_agent_message", "duration_ms", "reason", "base_instructions.*", "state.*", "rate_limits.*"),
    *under("usage info.total_token_usage info.last_token_usage", *_COUNTS),
)

RULES = TrafficRules(
    conversation_headers=("thread-id",),
    volatile_text=(
        VolatileText("process id", r"Process running with session ID (\d+)", is_name=True),
        VolatileText("process id", r'"wall_time_seconds":[\d.e-]{1,40},"session_id":(\d+)', is_name=True),
        VolatileText("agent id", rf'"agent_id":"({UUID})"(?:,"nickname":"([\w ]{{1,40}})")?', is_name=True),
        VolatileText("chunk id", r"Chunk ID: ([0-9a-f]{6})\b"),
        VolatileText("chunk id", r'"chunk_id":"([0-9a-f]{6})","wall_time'),
        VolatileText("date", rf"<current_date>({DATE})<"),
        VolatileText("time zone", r"<timezone>([\w/+:-]{1,60})</timezone>"),
        VolatileText("timing", rf"Wall time:? ({NUMBER}) seconds"),
        VolatileText("timing", rf'"wall_time_seconds":({NUMBER})'),
        # The length of an output follows the digits of the timings in it. The output itself is compared.
        VolatileText("output length", r"Original token count: (\d+)"),
        VolatileText("output length", r'"original_token_count":(\d+),"output"'),
    ),
    id_fields=(".client_metadata",),
    id_patterns=((re.compile(r"\.input\[\d+\]\.id"), re.compile(rf"[a-z_]+_{UUID}")),),
    name_labels=("session_id", "session ID", "process id", "nickname"),
    kept_headers=("thread-id",),
    quota_headers=("x-codex-(primary|secondary|plan)",),
    quota_fields=("rate_limits",),
    identity_labels=("installation_id", "x-codex-installation-id"),
    identity_fields=("timezone",),
    identity_holders=("client_metadata",),
    identity_text=(r"<timezone>([^<\n]{1,60})</timezone>", r'installation[_-]id\\*": ?\\*"([\w-]{8,})'),
    reasoning_types=("agent_(reasoning|thinking).*",),
    reasoning_parts=("summary_text", "raw_content"),
    vendor_fields=("base_instructions", "developer_instructions"),
    vendor_types=("world_state",),
    event_fields=(
        *("type", "timestamp", "ordinal", "thread_id", "message", "error.message"),
        *under("usage", *_COUNTS),
        *under("item", *_ITEM),
        *under("payload", *_PAYLOAD),
    ),
    event_types=(
        r"thread\.started|turn\.(started|completed|failed)|item\.(started|updated|completed)|error",
        "session_meta|turn_context|token_usage_record|event_msg|response_item|world_state",
        "task_(started|complete)|turn_aborted|token_count|item_completed|(user|agent)_message|agent_reasoning",
        "(exec_command|patch_apply|mcp_tool_call|web_search)_end|command_execution|file_change|web_search|todo_list",
        "(User|Agent)Message|Reasoning|CommandExecution|FileChange|(Mcp|CollabAgent)ToolCall",
        "message|reasoning|(function|(custom|mcp|collab)_tool|tool_search|web_search)_call(_output)?",
        "tool_search_output|Text|((input|output|summary|reasoning)_)?text",
    ),
)
