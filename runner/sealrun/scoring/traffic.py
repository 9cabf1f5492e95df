"""What a call's recorded exchanges say, parsed from their raw bytes."""

import math
import re
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from sealrun.evidence.capture import Exchange, Usage
from sealrun.evidence.entries import Receipt
from sealrun.store.objects import ObjectReader
from sealrun.study.manifest import Price
from sealrun.wire.exchange import fault_of, read_reply
from sealrun.wire.messages import Reply
from sealrun.wire.usage import add_usage, cost_of


@dataclass(frozen=True)
class Traffic:
    forwarded: tuple[tuple[Exchange, Reply], ...]
    refused: tuple[Exchange, ...]
    request_bytes: int
    response_bytes: int
    price: Price | None
    # The gateway's record may lack whole exchanges.
    may_have_gaps: bool

    @classmethod
    def read(cls, objects: ObjectReader, receipt: Receipt, price: Price | None) -> "Traffic":
        exchanges = receipt.exchanges
        sent = [exchange for exchange in exchanges if exchange.ending != "refused"]
        return cls(
            forwarded=tuple((e, read_reply(e, objects.read(e.response))) for e in sent),
            refused=tuple(exchange for exchange in exchanges if exchange.ending == "refused"),
            request_bytes=sum(exchange.sizes(objects.size)[0] for exchange in sent),
            response_bytes=sum(exchange.sizes(objects.size)[1] for exchange in sent),
            price=price,
            may_have_gaps=receipt.gateway == "died" and not exchanges,
        )

    @property
    def usage(self) -> Usage | None:
        return add_usage(reply.usage for _, reply in self.forwarded if reply.usage)

    @property
    def _accepted(self) -> list[Usage | None]:
        """An error status is a request that the provider turned down, so it has no usage to miss."""
        usages = [reply.usage for exchange, reply in self.forwarded if (exchange.status or 0) < 300]
        return [*usages, None] if self.may_have_gaps else usages

    @property
    def usage_missing(self) -> int:
        return self._accepted.count(None)

    @property
    def cost(self) -> float | None:
        known = [cost for usage in self._accepted if (cost := cost_of(usage, self.price)) is not None]
        return math.fsum(known) if known else None

    @property
    def cost_missing(self) -> int:
        return sum(cost_of(usage, self.price) is None for usage in self._accepted)

    @property
    def final_silence(self) -> float:
        """How long the last request had waited for any response when the actor went away."""
        last = self.forwarded[-1][0] if self.forwarded else None
        return (last.seconds or 0) if last and last.ending == "abandoned" and last.status is None else 0

    @property
    def is_rejected(self) -> bool:
        """The provider turned the last request down, and would do so again."""
        status = self.forwarded[-1][0].status if self.forwarded else None
        return self.fault == "key" or (400 <= (status or 0) < 500 and status not in (408, 409, 429))

    @property
    def is_torn(self) -> bool:
        return any(exchange.ending == "open" and not reply.finished for exchange, reply in self.forwarded)

    @property
    def retry_after(self) -> float:
        """The seconds that the provider asked for in its last response, as a number or as a date."""
        exchange = self.forwarded[-1][0]
        value = exchange.response_headers.get("retry-after", "").strip()
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
            return float(value)
        try:
            return (parsedate_to_datetime(value) - exchange.started).total_seconds()
        except (TypeError, ValueError, OverflowError):
            return 0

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
