"""Checks that a run's times are in order, as far as clocks can be held to that."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from sealrun.evidence.capture import Exchange, Status
from sealrun.evidence.journals.entries import CheckReceipt, Event, Intent, Receipt, Recovered, Started
from sealrun.evidence.journals.review_entries import Answered, Asked
from sealrun.verify.findings import Contradiction
from sealrun.wire.redaction.text import mark

# In seconds, how far a time may go back. A time server corrects one machine's clock by less than the first.
# Two machines may be further apart, as when one of them takes local time for UTC.
ONE_CLOCK, TWO_CLOCKS = 120, 26 * 3600


class Stamp(NamedTuple):
    """A recorded time, in Unix seconds, which no forged duration can overflow."""

    what: str
    at: float


def stamp(what: str, at: datetime) -> Stamp:
    return Stamp(what, at.timestamp())


class Times:
    """Compares the times of one run. `starts` has the events of each start's journal.

    Only one rule is certain: a clock does not go back by over a day while one supervisor watches one call.
    """

    def __init__(self, created: datetime, starts: Sequence[Sequence[Event]]) -> None:
        self._created, self._starts = stamp("the run's creation", created), starts
        events = [event for start in starts for event in start]
        started = [event for event in events if isinstance(event, Started)]
        self._first_start = min((stamp("the first start", e.at) for e in started), default=self._created)
        self._recovered = {event.call for event in events if isinstance(event, Recovered)}
        hosts = {event.host for event in started}
        # A publication gives every host the same name.
        is_one_machine = len(started) == 1 or (len(hosts) == 1 and mark("identity") not in hosts)
        self._slack = ONE_CLOCK if is_one_machine else TWO_CLOCKS

    def of_starts(self) -> Iterator[Contradiction]:
        for number, events in enumerate(self._starts, 1):
            stamps = [stamp(f"its entry {n} ({event.kind})", event.at) for n, event in enumerate(events, 1)]
            # The run's record does not say which machine made it.
            yield from _in_order(f"start {number}", [self._created, *stamps[:1]], TWO_CLOCKS)
            yield from _in_order(f"start {number}", stamps, ONE_CLOCK)
        firsts = enumerate((events[0] for events in self._starts if events), 1)
        starts = [stamp(f"start {n}", event.at) for n, event in firsts if isinstance(event, Started)]
        yield from _in_order("lineage", starts, self._slack)

    def of_chain(self, chain: str, events: Iterable[Event]) -> Iterator[Contradiction]:
        last = self._first_start
        for number, event in enumerate(events, 1):
            if isinstance(event, Receipt):
                yield from self._of_call(last, event)
            elif isinstance(event, CheckReceipt):
                done = stamp(f"the receipt of check {event.check}", event.at)
                yield from _spans(event.call, last, done, event.process.status, self._slack)
            elif isinstance(event, Intent):
                yield from _in_order(event.call.id, [last, stamp("its intent", event.at)], self._slack)
            else:
                # A retry is recorded before its supervisor says which machine it is on.
                yield from _in_order(chain, [last, stamp(f"entry {number}", event.at)], TWO_CLOCKS)
            last = stamp(f"the {event.kind} that precedes it", event.at)

    def of_reused_chain(self, chain: str, events: Sequence[Event]) -> Iterator[Contradiction]:
        """It ended before this run was made. Which machines ran it, and what they recovered, is not known."""
        if not events:
            return
        earlier = Times(events[0].at, ())
        earlier._recovered = {event.call for event in events if isinstance(event, Receipt)}
        yield from earlier.of_chain(chain, events)
        yield from _in_order(chain, [stamp("its reused end", events[-1].at), self._created], TWO_CLOCKS)

    def _of_call(self, intent: Stamp, receipt: Receipt) -> Iterator[Contradiction]:
        began, ended = intent._replace(what="its intent"), stamp("its receipt", receipt.at)
        # A recovery may follow a reboot, or be another machine's.
        is_watched = receipt.call not in self._recovered
        slack = ONE_CLOCK if is_watched else self._slack
        found = list(_spans(receipt.call, began, ended, receipt.process.status, slack, is_watched))
        yield from found or _hold(receipt.call, began, receipt.exchanges, ended, slack, is_watched)

    def of_review(self, name: str, judged: Stamp | None, events: Sequence[Event]) -> Iterator[Contradiction]:
        """`judged` is the last time in the journals under review. Any machine may take up a review."""
        stamps = [stamp(f"its entry {n} ({event.kind})", event.at) for n, event in enumerate(events, 1)]
        yield from _in_order(name, [judged or self._created, *stamps], TWO_CLOCKS)
        asked: dict[tuple[str, str], Stamp] = {}
        for event, at in zip(events, stamps, strict=True):
            if isinstance(event, Asked):
                asked[event.packet, event.reviewer] = at
            elif isinstance(event, Answered) and (began := asked.get((event.packet, event.reviewer))):
                yield from _hold(name, began, event.attempts, at, TWO_CLOCKS)


def _in_order(
    subject: str, stamps: Iterable[Stamp], slack: float, is_watched: bool = False
) -> Iterator[Contradiction]:
    for earlier, later in pairwise(stamps):
        if (gap := earlier.at - later.at) > slack:
            is_certain = is_watched and gap > TWO_CLOCKS
            yield Contradiction(
                f"{subject}: {later.what} is dated {_length(gap)} before {earlier.what}",
                None if is_certain else "a clock was wrong, or was set back",
            )


def _spans(
    subject: str, began: Stamp, ended: Stamp, status: Status | None, slack: float, is_watched: bool = False
) -> Iterator[Contradiction]:
    """The two times must be in order, and have room between them for the process."""
    if found := list(_in_order(subject, [began, ended], slack, is_watched)):
        yield from found
    elif status and status.seconds > ended.at - began.at + slack:
        yield Contradiction(
            f"{subject}: {ended.what} gives a process of {_length(status.seconds)}, "
            f"but is dated only {_length(max(0, ended.at - began.at))} after {began.what}",
            "a clock was set back",
        )


def _hold(
    subject: str,
    began: Stamp,
    exchanges: Iterable[Exchange],
    ended: Stamp,
    slack: float,
    is_watched: bool = False,
) -> list[Contradiction]:
    """Names the first exchange that is not between the two times, since one clock's fault moves them all."""
    for number, exchange in enumerate(exchanges, 1):
        if exchange.started.tzinfo is None:
            continue
        start = stamp(f"request {number}", exchange.started)
        end = Stamp(f"the end of request {number}", start.at + max(0, exchange.seconds or 0))
        if found := list(_in_order(subject, [began, start, end, ended], slack, is_watched)):
            return found
    return []


def _length(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))) if seconds < 1e12 else f"{seconds:.3g} s"
