"""The kinds of error in the envelope `{"error": {...}}`, which OpenAI's formats and most routers use.

The status alone does not give the kind, so codes are read first. A message can quote the request, and an
actor must not be able to fake a provider's fault, so words count only at a message's start.
"""

import re

from sealrun.base.json_values import Json, at, count, text
from sealrun.wire.messages import Fault

_CODES: dict[Fault, tuple[str, ...]] = {
    "spent": (
        "insufficient_quota",
        "credit_balance_exhausted",
        "organization_spend_limit_exceeded",
        "project_spend_limit_exceeded",
        "organization_usage_limit_exceeded",
        "billing_hard_limit_reached",
        "billing_not_active",
    ),
    "key": ("invalid_api_key",),
    "policy": (
        "misalignment_policy_violation",
        "cyber_policy",
        "bio_policy",
        "invalid_prompt",
        "content_filter",
        "content_policy_violation",
        "image_content_policy_violation",
    ),
    "model": ("model_not_found", "DeploymentNotFound"),
}
_OPENINGS: dict[Fault, re.Pattern[str]] = {
    "spent": re.compile(r"Insufficient (credits|balance)", re.IGNORECASE),
    # It comes as a rate limit, but no wait makes the request smaller.
    "request": re.compile(r"Request too large"),
}
# Servers have no common code for this. Anywhere in the message will do, since it is the actor's own fault.
_CONTEXT = re.compile(
    r"context_length_exceeded|context_window_exceeded|exceed_context_size|maximum context length"
    r"|exceeds the (available )?context (window|size)|prompt is too long|exceed context limit",
    re.IGNORECASE,
)
_BAD_INPUT = re.compile(r"invalid_|unsupported_|image_|empty_image|failed_to_download_image")


def fields_of(holder: object) -> Json:
    """The object under the key `error`. Some servers put a bare message there."""
    error = at(holder, "error")
    return error if isinstance(error, dict) else {"message": error} if error else {}


def classify(error: Json, status: int) -> Fault:
    """`status` is 200 for an error inside a response."""
    names, message = (text(error, "code") or "", text(error, "type") or ""), text(error, "message") or ""
    for kind, codes in _CODES.items():
        if any(name in codes for name in names):
            return kind
    # OpenRouter's moderation.
    if at(error, "metadata", "reasons"):
        return "policy"
    for kind, opening in _OPENINGS.items():
        if opening.match(message):
            return kind
    if _CONTEXT.search(" ".join([*names, message])):
        return "context"
    if status < 300:
        # OpenRouter gives the status that it would have sent. An unknown code in a stream passes.
        given = count(error, "code") or 0
        status = given if 400 <= given < 600 else 400 if any(map(_BAD_INPUT.match, names)) else 500
    return by_status(status)


def by_status(status: int) -> Fault:
    if status in (408, 409, 429) or status >= 500:
        return "passing"
    if status in (401, 403):
        return "key"
    if status == 402:
        return "spent"
    # A redirect, or a proxy that wants a password, says nothing of the request.
    return "unknown" if status < 400 or status == 407 else "request"
