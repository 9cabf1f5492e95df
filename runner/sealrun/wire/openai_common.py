"""What OpenAI's two formats share: the key, errors, roles and the shape of usage."""

from sealrun.base.json_values import Json, at, count, dump, objects, text
from sealrun.evidence.capture import Usage
from sealrun.wire.messages import Role
from sealrun.wire.traffic_rules import TrafficRules, under

# The ways in which servers and routers word an error, in any format.
ERROR_FIELDS = (
    *("type", "object", "code", "message", "param", "detail"),
    *under("error", "type code message param status metadata.reasons details.error_code"),
)
RULES = TrafficRules(
    response_fields=ERROR_FIELDS,
    id_fields=(".prompt_cache_key",),
    identity_labels=("safety_identifier",),
    opaque_fields=("schema", "parameters"),
)
_ROLES: dict[str | None, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "tool": "tool_output",
    "function": "tool_output",
}


def key_headers(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"}


def local_answer(path: str, body: Json) -> Json | None:
    return None


def role_of(message: Json) -> Role:
    return _ROLES.get(text(message, "role"), "user")


def search_options(body: Json) -> list[str]:
    """Web search that is switched on outside `tools`. Most of these ways are OpenRouter's or xAI's."""
    fallbacks = body.get("models")
    models = [body.get("model"), *(fallbacks if isinstance(fallbacks, list) else [])]
    asked = (
        body.get("web_search_options") is not None
        or body.get("enable_search") is True
        or any(
            each.get("id") == "web" and each.get("enabled") is not False for each in objects(body, "plugins")
        )
        or (body.get("search_parameters") is not None and at(body, "search_parameters", "mode") != "off")
        or any("online" in (text(model) or "").split(":")[1:] for model in models)
    )
    return ["web_search"] if asked else []


def parse_error(holder: object) -> tuple[str | None, str | None]:
    """The message and code under the key `error`."""
    error = at(holder, "error")
    if not error:
        return None, None
    code = text(error, "code") or text(error, "type")
    return text(error) or text(error, "message") or code or "The provider reported an error.", code


def render_error(status: int, code: str, message: str) -> bytes:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return dump({"error": {"message": message, "type": kind, "param": None, "code": code}})


def parse_usage(usage: object, taken: str, given: str) -> Usage | None:
    found = Usage(
        input=count(usage, taken),
        cached_input=count(usage, f"{taken}_details", "cached_tokens"),
        cache_write_input=count(usage, f"{taken}_details", "cache_write_tokens"),
        output=count(usage, given),
        reasoning=count(usage, f"{given}_details", "reasoning_tokens"),
    )
    return None if found == Usage() else found


def usage_fields(taken: str, given: str) -> tuple[str, ...]:
    """The paths of the token counts, within `usage`."""
    details = "cached_tokens cache_write_tokens reasoning_tokens audio_tokens text_tokens"
    predicted = "accepted_prediction_tokens rejected_prediction_tokens"
    return (taken, given, "total_tokens", *under(f"{taken}_details {given}_details", details, predicted))


def render_usage(usage: Usage, taken: str, given: str) -> Json:
    cache = {"cached_tokens": usage.cached_input, "cache_write_tokens": usage.cache_write_input}
    return {
        taken: usage.input,
        f"{taken}_details": {key: value for key, value in cache.items() if value is not None} or None,
        given: usage.output,
        f"{given}_details": None if usage.reasoning is None else {"reasoning_tokens": usage.reasoning},
        "total_tokens": (usage.input or 0) + (usage.output or 0),
    }
