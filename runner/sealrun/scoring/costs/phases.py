"""Accounting by phase. An actor names a request's phase in a header; otherwise it is `setup` or `task`."""

import math
import re
from collections.abc import Iterable, Iterator

from sealrun.evidence.capture import Exchange
from sealrun.scoring.calls.traffic import Attempt, Traffic
from sealrun.scoring.document import Phase
from sealrun.store.objects.interface import ObjectReader
from sealrun.wire.faults.classification import fault_of
from sealrun.wire.usage import add_usage

HEADER = "x-sealrun-phase"
_COUNTS = [name for name, info in Phase.model_fields.items() if info.annotation is int]


def phases_of(objects: ObjectReader, traffic: Iterable[Traffic], default: str) -> dict[str, Phase]:
    return by_phase(
        (_name(attempt.exchange, default), phase_of(objects, attempt))
        for each in traffic
        for attempt in each.attempts
    )


def by_phase(parts: Iterable[tuple[str, Phase]]) -> dict[str, Phase]:
    grouped: dict[str, list[Phase]] = {}
    for name, part in parts:
        grouped.setdefault(name, []).append(part)
    return {name: add_phases(found) for name, found in grouped.items()}


def add_phases(parts: list[Phase]) -> Phase:
    """The totals of several groups of exchanges, as one."""

    def known(field: str) -> Iterator[float]:
        return (value for part in parts if (value := getattr(part, field)) is not None)

    counts = {name: sum([getattr(part, name) for part in parts]) for name in _COUNTS}
    amounts = {
        name: round(math.fsum(found), 12) if (found := [*known(name)]) else None
        for name in ("seconds", "cost")
    }
    return Phase.model_validate(
        {"usage": add_usage(part.usage for part in parts if part.usage), **counts, **amounts}
    )


def _name(exchange: Exchange, default: str) -> str:
    named = exchange.request_headers.get(HEADER, "")
    return named if re.fullmatch(r"[a-z][a-z0-9-]{0,30}", named) else default


def phase_of(objects: ObjectReader, attempt: Attempt) -> Phase:
    """The totals of a single exchange."""
    exchange, reply, accepted, cost = attempt.exchange, attempt.reply, attempt.is_accepted, attempt.cost
    sent, received = exchange.sizes(objects.size)
    return Phase(
        requests=1,
        failures=int(fault_of(exchange, reply) is not None),
        usage=reply.usage,
        usage_missing=int(accepted and reply.usage is None),
        cached_reported=int(reply.usage is not None and reply.usage.cached_input is not None),
        cost=cost,
        cost_missing=int(accepted and cost is None),
        seconds=exchange.seconds,
        seconds_missing=int(exchange.seconds is None),
        request_bytes=sent,
        response_bytes=received,
    )
