"""What sealrun needs to know about one kind of actor."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from sealrun.actors.trace import Trace
from sealrun.evidence.capture import ExchangeHead, Usage
from sealrun.study.manifest.actor import Actor
from sealrun.wire.messages import Reply, Request

GATEWAY = "http://127.0.0.1:8787"
PLACEHOLDER_KEY = "sealrun-placeholder"
# For a CLI's own time limits on a request: longer than any call, and within a JavaScript timer's range.
NEVER_MS = 2_000_000_000


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    resume_argv: tuple[str, ...] | None = None
    env: dict[str, str] = field(default_factory=dict)
    home_files: dict[str, bytes] = field(default_factory=dict)
    final_events: tuple[str, ...] = ()
    linger_seconds: float = 5
    # How long the gateway retries a request by default. The actor's own time limits must outlast any wait.
    retry_seconds: float = 0


@dataclass(frozen=True)
class Output:
    """What an actor's stdout says."""

    response: str | None
    conversation: str | None = None
    # The CLI said that the turn failed, whatever its exit code.
    failure: str | None = None
    # `response` is only the start of stdout.
    cut: bool = False
    # Stdout did not give the response: it is from the trace and the gateway, after the container died.
    reconstructed: bool = False
    # The CLI's token counters as it printed them, and whether they cover earlier calls too.
    counters: Usage | None = None
    cumulative: bool = False
    warnings: tuple[str, ...] = ()


class Adapter(Protocol):
    # Whether images/<name>/ pins a package for it.
    packaged: bool

    def invocation(self, actor: Actor, executable: str) -> Invocation: ...

    def read_output(self, stdout: Iterable[bytes]) -> Output:
        """No bytes may make this raise: the actor writes them."""

    def read_trace(self, trace: Iterable[bytes]) -> Trace:
        """Nor this: the actor can edit its trace."""

    def is_trace(self, path: str) -> bool:
        """Whether this path in HOME is one of the CLI's native traces."""


@dataclass(frozen=True)
class Observed:
    """One exchange that the gateway forwarded. `body` is the request's."""

    head: ExchangeHead
    body: bytes
    request: Request
    reply: Reply


@runtime_checkable
class Auditor(Protocol):
    """An adapter may also be this, if its actor has rules that the gateway's record can show."""

    def audit(self, actor: Actor, exchanges: Sequence[Observed]) -> Iterator[str]:
        """The rules that one call broke. Each makes `verify` fail."""


def is_conversation_id(text: str) -> bool:
    """An id comes from the actor's own output, and goes on a command line."""
    return re.fullmatch(r"[0-9A-Za-z][0-9A-Za-z_-]{0,99}", text) is not None
