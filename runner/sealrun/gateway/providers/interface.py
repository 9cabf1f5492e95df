"""What the gateway needs of a provider, of whichever kind."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from sealrun.evidence.capture import ExchangeHead
from sealrun.wire.formats import Format
from sealrun.wire.messages import Request


class ProviderRequest(NamedTuple):
    """A request that the gateway has admitted and recorded."""

    head: ExchangeHead
    body: bytes
    format: Format
    request: Request


class ProviderResponse(NamedTuple):
    """A response as it begins. Nothing in it is secret."""

    status: int
    headers: dict[str, str]
    chunks: AsyncIterator[bytes]


class BrokenOffError(Exception):
    """The provider gave no response, or did not end it."""

    def __init__(self, message: str, *, lasting: bool = False, unsent: bool = False) -> None:
        """`lasting`: no wait will mend it. `unsent`: no connection was made."""
        super().__init__(message)
        self.lasting, self.unsent = lasting, unsent


class Provider(Protocol):
    """Gives the response to an admitted request. Raises BrokenOffError if there is none, or it is cut."""

    def ask(self, admitted: ProviderRequest) -> AbstractAsyncContextManager[ProviderResponse]: ...


async def chunks_of(*pieces: bytes, then: BrokenOffError | None = None) -> AsyncIterator[bytes]:
    """A response body of these pieces, which ends with the error `then` if one is given."""
    for piece in pieces:
        yield piece
    if then:
        raise then
