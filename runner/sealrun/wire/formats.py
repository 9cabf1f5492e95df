"""The interface that each format's module has, and the list of those modules."""

from collections.abc import Iterable
from typing import Protocol

from sealrun.base.json_values import Json
from sealrun.wire.anthropic_messages import format as anthropic
from sealrun.wire.messages import Draft, EventKind, Fault, Reply, Request
from sealrun.wire.openai_chat import format as chat
from sealrun.wire.openai_responses import format as responses


class Format(Protocol):
    # What follows the API's version in the address.
    PATH: str

    def key_headers(self, key: str) -> dict[str, str]: ...

    def parse_request(self, body: Json) -> Request: ...

    def parse_body(self, body: Json) -> Reply: ...

    def parse_stream(self, payloads: Iterable[bytes]) -> Reply: ...

    def event_kind(self, event: Json) -> EventKind:
        """What one event of a stream brings. An unknown event is content."""

    def classify(self, error: Json, status: int) -> Fault:
        """The kind of a reply's `error_fields`. `status` is 200 for an error inside a response."""

    def render(self, draft: Draft, request: Request) -> list[bytes]:
        """The body in pieces. A stream's last piece is its end marker."""

    def render_error(self, status: int, code: str, message: str) -> bytes: ...


FORMATS: tuple[Format, ...] = (responses, chat, anthropic)


def format_of(path: str) -> Format | None:
    """`path` is as the actor sent it, with any query string."""
    return next((each for each in FORMATS if path.partition("?")[0] == f"/v1{each.PATH}"), None)
