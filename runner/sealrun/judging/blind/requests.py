"""The one request that a model reviewer gets for a packet. `verify` builds it again, byte for byte."""

import json

from sealrun.judging.blind.prompts import prompt
from sealrun.judging.records import Packet
from sealrun.study.manifest.reviews import Reviewer, Rubric
from sealrun.wire.formats import formats
from sealrun.wire.messages import Prompt


def request_path(reviewer: Reviewer) -> str:
    """Where the gateway takes this reviewer's requests."""
    return formats()[reviewer.format].single_request(Prompt(reviewer.model))[0]


def request_body(
    reviewer: Reviewer, packet: Packet, rubric: Rubric, completion_tokens: bool = False
) -> bytes:
    """The request's JSON. With `completion_tokens`, it gives its limit as reasoning models require."""
    asked = Prompt(reviewer.model, *prompt(packet, rubric), reviewer.max_tokens, completion_tokens)
    body = formats()[reviewer.format].single_request(asked)[1] | reviewer.settings
    return json.dumps({key: value for key, value in body.items() if value is not None}).encode()
