"""The known fields of a message, which a response has and a CLI's events may repeat."""

from sealrun.wire.traffic_rules import under

BLOCK_FIELDS = (
    *("type", "id", "name", "text", "input.*", "citations.*", "caller.*", "cache_control.*"),
    *("thinking", "signature", "data", "tool_use_id", "is_error", "content.*"),
)
USAGE_FIELDS = under(
    "usage",
    "input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens service_tier speed",
    "output_tokens_details.thinking_tokens",
    *under("server_tool_use", "web_search_requests web_fetch_requests"),
    *under("cache_creation", "ephemeral_5m_input_tokens ephemeral_1h_input_tokens"),
)
MESSAGE_FIELDS = (
    *("id", "type", "role", "model", "stop_reason", "stop_sequence"),
    *USAGE_FIELDS,
    *under("content", *BLOCK_FIELDS),
)
BLOCK_TYPES = r"text|(redacted_)?thinking|(\w+_)?tool_(use|result)"
