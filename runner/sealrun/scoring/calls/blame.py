"""What ended a call's model traffic, and whether that was the provider's doing or the actor's."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sealrun.scoring.calls.traffic import Attempt
from sealrun.wire.exchange import is_of_tool
from sealrun.wire.faults.classification import asked_wait, describe, fault_of, is_answered
from sealrun.wire.messages import Fault

# A silence is a stall if it is this long, and this many times any that the call's answers came after.
STALL_SECONDS = 30
STALL_FACTOR = 2


class LastFault(NamedTuple):
    """A fault that no later request got past."""

    kind: Fault
    detail: str
    # The actor brought it on itself, so the call is scored.
    is_own: bool
    asked_wait: float = 0


def last_fault(attempts: Sequence[Attempt], names_models: bool, actor_failed: bool) -> LastFault | None:
    """An actor's own bad requests are looked past, so that they neither make nor hide an error.

    `names_models` says that the study chose the models, so that an unknown one is the study's mistake.
    """
    attempts = [each for each in attempts if each.exchange.withheld != "repeated"]
    answered = next((n for n, a in enumerate(attempts) if is_answered(a.exchange, a.reply)), len(attempts))
    # The actor got past a fault if it asked again afterwards. An answer that was already on its way
    # shows that only if the actor then ended well.
    went_on = [
        _end(each) if is_answered(each.exchange, each.reply) and not actor_failed else each.exchange.started
        for each in attempts
        if fault_of(each.exchange, each.reply) is None
    ]
    own, latest = None, max(went_on, default=None)
    for position, attempt in reversed(list(enumerate(attempts))):
        exchange, reply = attempt.exchange, attempt.reply
        if (kind := fault_of(exchange, reply)) is None or (latest and latest >= _end(attempt)):
            continue
        # Until one request has been answered, a bad one means that the study's model or settings are wrong.
        is_bad = kind == "request" or (kind == "model" and not names_models)
        is_own = kind == "context" or (is_bad and position > answered)
        found = LastFault(kind, describe(exchange, reply), is_own, asked_wait(exchange, reply))
        if not is_own:
            return found
        own = own or found
    return own


def lost_request(attempts: Sequence[Attempt], actor_ended_well: bool) -> LastFault | None:
    """A request of a tool's that never got its answer. The tool may have gone on, with a gap in its memory.

    One that was only cut short with an actor that failed is the actor's doing.
    """
    of_tools = [each for each in attempts if is_of_tool(each.exchange)]
    # A client may hang up as soon as it has the end of the answer.
    answered = {each.exchange.request for each in of_tools if each.reply.finished and not each.reply.error}
    for exchange, reply, model, _ in reversed(of_tools):
        kind = fault_of(exchange, reply)
        if exchange.request not in answered and (kind or actor_ended_well):
            why = (
                describe(exchange, reply)
                if kind
                else "it ended first. A service may need more `stop_seconds`"
            )
            detail = f"a tool got no answer from {model or 'its model'}: {why}"
            return LastFault(kind or "passing", detail, False, asked_wait(exchange, reply))
    return None


def final_stall(attempts: Sequence[Attempt], allowed_seconds: float) -> float | None:
    """How long the provider had been silent, if the actor's last wait for it ended in a stall."""
    if not attempts:
        return None
    # Requests that run side by side are all given up within a moment.
    end = max(map(_end, attempts))
    given_up = [
        _quiet(each)
        for each in attempts
        if each.exchange.ending == "abandoned" and (end - _end(each)).total_seconds() < 1
    ]
    usual = max((_quiet(each) for each in attempts if is_answered(each.exchange, each.reply)), default=0)
    longest = max(given_up, default=0)
    return longest if longest > min(allowed_seconds / 3, max(STALL_SECONDS, STALL_FACTOR * usual)) else None


def _end(attempt: Attempt) -> datetime:
    return attempt.exchange.started + timedelta(seconds=attempt.exchange.seconds or 0)


def _quiet(attempt: Attempt) -> float:
    exchange = attempt.exchange
    if exchange.quiet_seconds is not None:
        return exchange.quiet_seconds
    # An older record has no such figure, and shows only whether anything had been said.
    said = attempt.reply.text or attempt.reply.tool_calls
    return (exchange.first_byte_seconds if said else exchange.seconds) or 0
