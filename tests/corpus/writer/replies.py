"""The bodies that the corpus's provider sends, in the shapes of the hosted providers."""

MODEL = "m-2026-01-01"
USAGE = {
    "chat": {
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "prompt_tokens_details": {"cached_tokens": 400},
        "completion_tokens_details": {"reasoning_tokens": 20},
    },
    "responses": {
        "input_tokens": 1100,
        "output_tokens": 60,
        "input_tokens_details": {"cached_tokens": 300},
        "output_tokens_details": {"reasoning_tokens": 10},
    },
    "messages": {
        "input_tokens": 700,
        "output_tokens": 70,
        "cache_read_input_tokens": 200,
        "cache_creation_input_tokens": 100,
    },
}


def _openai(status, kind, code, message):
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


def _anthropic(status, kind, message, **more):
    return status, {"type": "error", "error": {"type": kind, "message": message, **more}}


def _openrouter(status, message, **metadata):
    return status, {"error": {"code": status, "message": message, "metadata": metadata}}


INVALID = "invalid_request_error"
ERRORS = {
    "307": (307, ""),
    "400": _openai(400, INVALID, "empty_array", "Invalid 'messages': empty array."),
    "401": _openai(401, INVALID, "invalid_api_key", "Incorrect API key provided."),
    "402": _openrouter(402, "Insufficient credits"),
    "403": _anthropic(403, "permission_error", "Your API key does not have permission."),
    "404": _openai(404, INVALID, "model_not_found", "The model does not exist."),
    "408": _openrouter(408, "Your request timed out"),
    "409": _openai(409, "conflict", None, "The request conflicts with another."),
    "429": _openai(429, "tokens", "rate_limit_exceeded", "Rate limit reached. Please try again in 1s."),
    "500": _openai(500, "server_error", None, "The server had an error while processing your request."),
    "502": (502, "<html><head><title>502 Bad Gateway</title></head><body>Bad Gateway</body></html>"),
    "529": _anthropic(529, "overloaded_error", "Overloaded"),
    "policy": _openai(403, INVALID, "misalignment_policy_violation", "This request was stopped by policy."),
    "moderated": _openrouter(403, "Your input was flagged", reasons=["harassment"], flagged_input="..."),
    "flagged": _openai(400, INVALID, "invalid_prompt", "Your prompt was flagged."),
    "no-quota": _openai(429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    "no-balance": _openai(429, "insufficient_quota", "credit_balance_exhausted", "Your balance is used up."),
    "low-credit": _anthropic(400, INVALID, "Your credit balance is too low to access the API."),
    "own-limit": _anthropic(400, INVALID, "You have reached your specified API usage limits."),
    "monthly-cap": _anthropic(
        429, "rate_limit_error", "Monthly limit.", details={"error_code": "enforced_spend_limit_reached"}
    ),
    "context": _openai(400, INVALID, "context_length_exceeded", "The input is longer than the model takes."),
    "too-long": _anthropic(400, INVALID, "prompt is too long: 210000 tokens > 200000 maximum"),
    "not-json": (200, "<html>Please sign in</html>"),
}
# The code and message of an error that comes under status 200, after a stream's opening event.
STREAM_ERRORS = {
    "stream-overloaded": ("overloaded_error", "Overloaded"),
    "stream-rate-limit": ("rate_limit_exceeded", "Please try again in 1s."),
    "stream-no-quota": ("insufficient_quota", "You exceeded your current quota."),
    "stream-context": ("context_length_exceeded", "The input is longer than the model takes."),
    "stream-policy": ("cyber_policy", "This request was stopped by policy."),
}


def document(wire_format, text, truncated=False):
    head = {"id": "reply_1", "model": MODEL, "usage": USAGE[wire_format]}
    if wire_format == "chat":
        choice = {"index": 0, "message": {"role": "assistant", "content": text}}
        return head | {"choices": [choice | {"finish_reason": "length" if truncated else "stop"}]}
    if wire_format == "responses":
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        return head | {"status": "incomplete" if truncated else "completed", "output": [item]}
    content = [{"type": "text", "text": text}]
    return head | {"content": content, "stop_reason": "max_tokens" if truncated else "end_turn"}


def events(wire_format, text):
    """The first holds no content."""
    whole, head = document(wire_format, text), {"id": "reply_1", "model": MODEL}
    if wire_format == "chat":
        steps = [({"role": "assistant"}, None), ({"content": text}, None), ({}, "stop")]
        chunks = [head | {"choices": [{"index": 0, "delta": d, "finish_reason": end}]} for d, end in steps]
        return [*chunks, head | {"choices": [], "usage": whole["usage"]}, "[DONE]"]
    if wire_format == "responses":
        return [
            {"type": "response.created", "response": head | {"status": "in_progress"}},
            {"type": "response.output_item.done", "item": whole["output"][0]},
            {"type": "response.completed", "response": whole},
        ]
    return [
        {"type": "message_start", "message": head | {"usage": whole["usage"] | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 70}},
        {"type": "message_stop"},
    ]


def error_event(wire_format, code, message):
    error = {"code": code, "message": message}
    return {
        "chat": {"error": error, "choices": [{"index": 0, "delta": {}, "finish_reason": "error"}]},
        "responses": {"type": "response.failed", "response": {"status": "failed", "error": error}},
        "messages": {"type": "error", "error": {"type": code, "message": message}},
    }[wire_format]
