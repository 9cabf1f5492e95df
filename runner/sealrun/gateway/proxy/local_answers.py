"""Requests that ask nothing of a model. The gateway answers them itself, so they are not exchanges."""

from sealrun.base.json_values import dump
from sealrun.evidence.capture import ExchangeHead
from sealrun.wire.exchange import read_request
from sealrun.wire.usage import estimated_tokens


def local_answer(head: ExchangeHead, body: bytes) -> bytes | None:
    """The JSON to send back, or None if this is any other request."""
    asked = head.method, head.path.partition("?")[0]
    # Claude Code's test of its connection.
    if asked in (("HEAD", "/api/hello"), ("GET", "/api/hello")):
        return b"{}"
    # An estimate is the same live, scripted and replayed. Refused, Claude Code would count with a model.
    if asked == ("POST", "/v1/messages/count_tokens") and (
        request := read_request(head.model_copy(update={"path": "/v1/messages"}), body)
    ):
        return dump({"input_tokens": estimated_tokens(*(message.text for message in request.messages))})
    return None
