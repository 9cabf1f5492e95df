"""What Codex puts in its requests and events that a replay must allow for, or a publication must remove."""

import re

from sealrun.wire.traffic_rules import DATE, NUMBER, UUID, TrafficRules, VolatileText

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
    event_types=(
        r"thread\.started|turn\.(started|completed|failed)|item\.(started|updated|completed)|error",
        "session_meta|turn_context|token_usage_record|event_msg|response_item|world_state|compacted",
        "inter_agent_communication(_metadata)?",
    ),
)
