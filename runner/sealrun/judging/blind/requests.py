"""The one request that a model reviewer gets for a packet. `verify` builds it again, byte for byte."""

import json

from sealrun.judging.blind.prompts import prompt
from sealrun.judging.records import Packet
from sealrun.study.manifest.reviews import Reviewer, Rubric

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}


def request_body(
    reviewer: Reviewer, packet: Packet, rubric: Rubric, completion_tokens: bool = False
) -> bytes:
    """With `completion_tokens`, a chat request gives its limit as reasoning models require."""
    limit = "max_completion_tokens" if completion_tokens else "max_tokens"
    system, text = prompt(packet, rubric)
    user, most = {"role": "user", "content": text}, reviewer.max_tokens
    forms: dict[str, dict[str, object]] = {
        "chat": {"messages": [{"role": "system", "content": system}, user], limit: most},
        "responses": {"instructions": system, "input": [user], "max_output_tokens": most, "store": False},
        "messages": {"system": system, "messages": [user], "max_tokens": most},
    }
    body = {"model": reviewer.model, **forms[reviewer.format], **reviewer.settings}
    return json.dumps({key: value for key, value in body.items() if value is not None}).encode()
