"""Reading a recorded exchange. No bytes of any shape make these functions raise."""

from sealrun.base.json_values import load
from sealrun.evidence.capture import ExchangeHead
from sealrun.wire import sse
from sealrun.wire.encoding import UndecodableError, decoded
from sealrun.wire.formats import FORMATS, format_of
from sealrun.wire.messages import Reply, Request

MAX_REQUEST_BYTES = 128 * 2**20
# Marks the codes of errors that sealrun wrote. They may quote the request, so their words decide nothing.
OWN_CODE = "sealrun_"


def read_request(head: ExchangeHead, body: bytes) -> Request | None:
    """None unless it is a JSON object sent to a model path."""
    wire_format = format_of(head.path)
    try:
        document = load(decoded(body, head.request_headers.get("content-encoding"), MAX_REQUEST_BYTES))
    except UndecodableError:
        return None
    if wire_format is None or document is None:
        return None
    request = wire_format.parse_request(document)
    return request.model_copy(update={"conversation": _conversation(head.request_headers, request)})


def _conversation(headers: dict[str, str], request: Request) -> str | None:
    """A sub-agent has its own. Its body may name its parent's, so only the headers tell them apart."""
    session = headers.get("thread-id") or headers.get("x-claude-code-session-id") or request.conversation
    agent = headers.get("x-claude-code-agent-id")
    return f"{session or ''}/{agent}" if agent else session


def read_reply(head: ExchangeHead, body: bytes) -> Reply:
    wire_format = format_of(head.path) or FORMATS[0]
    try:
        body = decoded(body, head.response_headers.get("content-encoding"))
    except UndecodableError as error:
        return Reply(error=f"The response cannot be read: {error}.")
    if sse.is_stream(body):
        reply = wire_format.parse_stream(sse.payloads(body))
    else:
        reply = wire_format.parse_body(load(body) or {})
    if reply.error is None and head.status is not None and head.status >= 300:
        return Reply(error=body[:2000].decode(errors="replace").strip() or f"HTTP {head.status}")
    return reply
