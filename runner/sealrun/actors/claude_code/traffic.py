"""What Claude Code puts in its requests and events that a replay must allow for, or a publication remove."""

from sealrun.wire.anthropic_messages.fields import BLOCK_TYPES, MESSAGE_FIELDS, USAGE_FIELDS
from sealrun.wire.traffic_rules import DATE, NUMBER, UUID, TrafficRules, VolatileText, under

_OUTPUT_FILE = rf"/-[\w-]{{1,200}}/({UUID})/(?:tasks|tool-results)/([\w-]{{6,80}})\.(?:output|txt|json)"

RULES = TrafficRules(
    conversation_headers=("x-claude-code-session-id",),
    sub_agent_headers=("x-claude-code-agent-id",),
    conversation_keys=("session_id",),
    probe_paths=("/api/hello",),
    volatile_text=(
        VolatileText("task id", r"background (?:with ID|\(ID): (\w{6,40})", is_name=True),
        VolatileText("task id", r"<task-id>(\w{6,40})<", is_name=True),
        VolatileText("agent id", r"agentId: (\w{6,40})", is_name=True),
        VolatileText("random name", _OUTPUT_FILE, is_name=True),
        VolatileText("transcript id", rf"\.claude/projects/[\w-]{{1,200}}/({UUID})\.jsonl", is_name=True),
        VolatileText("date", rf"Today's date is (?:now )?({DATE})"),
        VolatileText("kernel version", r"OS Version: Linux (\S+)"),
        VolatileText("timing", rf"<usage>[^<]{{0,200}}duration_ms: ({NUMBER})"),
        VolatileText("timing", rf"<duration_ms>({NUMBER})</duration_ms></usage>"),
    ),
    kept_headers=("x-claude-code-(session|agent)-id",),
    quota_fields=("rate_limit_info",),
    identity_labels=("device_id", "account_uuid", "machineID", "userID", "organizationUuid", "osVersion"),
    identity_fields=("requestId",),
    identity_text=(
        r"OS Version: Linux ([^\s\\\"]+)",
        r'(?:device_id|machineID|userID)\\*": ?\\*"([\w-]{8,})',
    ),
    vendor_types=("prompt_snapshot", "api-request-shape", "api-request-blob", "attachment"),
    opaque_fields=("structured_output", "toolUseResult"),
    # Not the `event` of a `stream_event`, which has in pieces what a later event has whole.
    event_fields=(
        *("type", "subtype", "timestamp", "uuid", "parentUuid", "session_id", "sessionId", "agentId"),
        *("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage", "promptSource", "origin.kind"),
        *("version", "claude_code_version", "cwd", "gitBranch", "model", "requestedModel", "effort"),
        *("permissionMode", "tools", "skills", "agents", "slash_commands", "plugins.name", "plugin_errors.*"),
        *under("mcp_servers", "name status"),
        *("hook_name", "hook_event", "outcome", "exit_code", "stdout", "stderr"),
        *("parent_tool_use_id", "tool_use_id", "task_id", "description", "status", "summary"),
        *("toolUseResult.*", "tool_use_result.*", "attachment.*", "requestId", "rate_limit_info.*"),
        *("result", "structured_output.*", "error", "errors", "is_error", "api_error_status", "stop_reason"),
        *("terminal_reason", "num_turns", "duration_ms", "duration_api_ms", "total_cost_usd"),
        *USAGE_FIELDS,
        *under("message", *MESSAGE_FIELDS),
    ),
    event_types=("system|user|assistant|result|rate_limit_event|attachment|summary|message", BLOCK_TYPES),
)
