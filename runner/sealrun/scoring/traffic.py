"""What a call's recorded exchanges say, parsed from their raw bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

from sealrun.evidence.capture import Exchange, Usage
from sealrun.store.objects import ObjectReader
from sealrun.wire.exchange import Reply, fault_of, read_reply
from sealrun.wire.usage import add_usage


@dataclass(frozen=True)
class Traffic:
    forwarded: tuple[tuple[Exchange, Reply], ...]
    refused: tuple[Exchange, ...]
    request_bytes: int
    response_bytes: int

    @classmethod
    def read(cls, objects: ObjectReader, exchanges: Sequence[Exchange]) -> "Traffic":
        sent = [exchange for exchange in exchanges if exchange.ending != "refused"]
        return cls(
            forwarded=tuple((e, read_reply(e, objects.read(e.response))) for e in sent),
            refused=tuple(exchange for exchange in exchanges if exchange.ending == "refused"),
            request_bytes=sum(objects.size(exchange.request) for exchange in sent),
            response_bytes=sum(objects.size(exchange.response) for exchange in sent),
        )

    @property
    def usage(self) -> Usage | None:
        return add_usage(reply.usage for _, reply in self.forwarded if reply.usage)

    @property
    def usage_missing(self) -> int:
        """An error status is a request that the provider turned down, so it has no usage to miss."""
        return sum(reply.usage is None and (e.status or 0) < 300 for e, reply in self.forwarded)

    @property
    def fault(self) -> str | None:
        """The kind of upstream failure that ended the traffic. One that a later exchange got past is none."""
        return fault_of(*self.forwarded[-1]) if self.forwarded else None

    @property
    def fault_detail(self) -> str:
        return describe(*self.forwarded[-1])

    def warnings(self) -> list[str]:
        refusals = [f"the gateway refused a request: {e.detail or e.refusal}" for e in self.refused]
        faults = [describe(*pair) for pair in self.forwarded[:-1] if fault_of(*pair)]
        return refusals + [f"the call went on after this: {fault}" for fault in faults]


def describe(exchange: Exchange, reply: Reply) -> str:
    what = {"unreachable": "could not be reached", "cut": "broke off its response"}.get(
        exchange.ending, f"answered {exchange.status}"
    )
    why = reply.error or exchange.detail or (None if reply.finished else "the response has no end")
    return f"the provider {what}" + (f": {why[:300]}" if why else "")
