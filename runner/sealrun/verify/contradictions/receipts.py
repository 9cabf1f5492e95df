"""Checks that receipts keep to the frozen limits, and hold only what the init and the gateway can write."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sealrun.evidence.capture import Exchange, Process, Status
from sealrun.evidence.journals.entries import CheckReceipt, Event, Intent, Receipt
from sealrun.evidence.run_evidence import Evidence
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.environment.environment import relaxations
from sealrun.study.manifest.tasks.task import Task
from sealrun.verify.contradictions.surroundings import call_contradictions, check_contradictions
from sealrun.verify.findings import Contradiction

# How late the init of a busy machine may notice that a process has ended.
_OVERRUN_SECONDS = 30
# Recorded seconds are rounded.
_ROUNDING = 0.002


class _Terms(NamedTuple):
    """What one process was allowed."""

    seconds: float
    # The most that the gateway's waits can have moved its deadline. None if the record does not say.
    extension: float | None
    # From the entry before its receipt to its receipt, by the supervisor's clock.
    elapsed: float
    may_linger: bool = False
    has_gateway: bool = False


class Receipts:
    """Checks the intents and receipts of one chain. It reads the journal alone, so it suits a private one."""

    def __init__(self, evidence: Evidence, chain: Chain) -> None:
        self._study, self._chain = evidence.study, chain
        self._limits = self._study.manifest.limits
        self._is_published = evidence.publication is not None
        self._is_private = self._study.is_private(chain)

    def contradictions(self, events: Iterable[Event]) -> Iterator[Contradiction]:
        tasks = {each.id: each.task for each in self._study.assignments(self._chain)}
        intent, last = None, 0.0
        for event in events:
            elapsed, last = event.at.timestamp() - last, event.at.timestamp()
            if isinstance(event, Intent):
                intent = event
                yield from _certain(event.call.id, self._intent(event))
            elif intent and (task := tasks.get(intent.call.episode)):
                if isinstance(event, Receipt):
                    yield from self._call(task, intent, event, elapsed)
                elif isinstance(event, CheckReceipt):
                    yield from self._check(task, event, elapsed)

    def _intent(self, intent: Intent) -> Iterator[str]:
        if not 0 <= intent.retry_seconds <= (frozen := self._study.retry_seconds(self._chain.arm)):
            yield f"its intent allows {intent.retry_seconds:g} s of retries, but the freeze {frozen:g} s"
        for unit, amount in vars(intent.allowance).items():
            if amount is not None and amount <= 0:
                yield f"its intent allows {amount} in {unit}, for which no call is started"

    def _call(self, task: Task, intent: Intent, receipt: Receipt, elapsed: float) -> Iterator[Contradiction]:
        terms = _Terms(
            seconds=intent.allowance.seconds or self._limits.call_seconds,
            extension=self._extension(intent, receipt),
            elapsed=elapsed,
            may_linger=bool(self._study.freeze.launches[self._chain.arm].final_events),
            has_gateway=receipt.gateway != "none",
        )
        yield from self._process(receipt.call, task, receipt, terms)
        yield from _certain(receipt.call, _traffic(intent, receipt))
        yield from _certain(receipt.call, call_contradictions(self._study, task, receipt, self._is_published))
        yield from exchange_contradictions(receipt.call, receipt.exchanges, self._is_published)

    def _extension(self, intent: Intent, receipt: Receipt) -> float | None:
        if intent.retry_seconds and (self._is_private or receipt.gateway == "died"):
            return None
        # The deadline moves by a whole wait as it begins, and one that is cut short is recorded as shorter.
        return sum(
            (each.seconds or 0) + (each.wait_seconds if each.withheld == "repeated" else intent.retry_seconds)
            for each in receipt.exchanges
            if each.withheld
        )

    def _check(self, task: Task, receipt: CheckReceipt, elapsed: float) -> Iterator[Contradiction]:
        subject = f"{receipt.call}, check {receipt.check}"
        for check in (check for check in task.checks if check.id == receipt.check):
            terms = _Terms(check.seconds or self._limits.check_seconds, 0, elapsed)
            yield from self._process(subject, task, receipt, terms)
            yield from _certain(
                subject, check_contradictions(self._study, task, check, receipt, self._is_published)
            )
            if receipt.report and not check.junit:
                yield Contradiction(f"{subject}: it has a report of tests, though the freeze names none")
            if receipt.hidden_changed < 0 or (receipt.hidden_changed and not check.files):
                yield Contradiction(
                    f"{subject}: it cannot have changed {receipt.hidden_changed} hidden files"
                )

    def _process(
        self, subject: str, task: Task, receipt: Receipt | CheckReceipt, terms: _Terms
    ) -> Iterator[Contradiction]:
        given = relaxations(self._study.environment(task))
        if set(receipt.relaxed) != set(given):
            had, frozen = (", ".join(each) or "nothing" for each in (receipt.relaxed, given))
            yield Contradiction(f"{subject}: its receipt relaxes {had}, but the freeze relaxes {frozen}")
        if (status := receipt.process.status) is None:
            return
        yield from _certain(subject, _status(receipt.process, status, terms))
        # Root cannot write its status, but it can reach its captured streams and its deadline's extension.
        excuse = "the process, which ran as root, changed the init's files" if "root" in given else None
        for text in self._output(receipt, status):
            yield Contradiction(f"{subject}: {text}", excuse)
        allowed = None if terms.extension is None else terms.seconds + terms.extension
        if status.stopped is None and allowed is not None and status.seconds > allowed + _OVERRUN_SECONDS:
            # An init that is suspended stops nothing. But then the supervisor's clock saw the time pass too.
            slept = "its machine was suspended" if terms.elapsed > allowed + _OVERRUN_SECONDS else None
            text = f"it ran for {status.seconds:,.0f} s of the {allowed:,.0f} s allowed, and was not stopped"
            yield Contradiction(f"{subject}: {text}", excuse or slept)

    def _output(self, receipt: Receipt | CheckReceipt, status: Status) -> Iterator[str]:
        # Redaction changes a stream's size.
        if self._is_published:
            return
        most = self._limits.output_mb << 20
        for name, digest, dropped in (
            ("stdout", receipt.stdout, status.stdout_dropped),
            ("stderr", receipt.stderr, status.stderr_dropped),
        ):
            if digest is None:
                continue
            if (size := self._study.objects.size(digest)) > most:
                yield f"its {name} has {size:,} bytes, but the freeze keeps at most {most:,}"
            elif dropped > 0 and size < most:
                yield f"part of its {name} was dropped, though {size:,} bytes are within the limit"


def _certain(subject: str, texts: Iterable[str]) -> Iterator[Contradiction]:
    return (Contradiction(f"{subject}: {text}") for text in texts)


def _status(process: Process, status: Status, terms: _Terms) -> Iterator[str]:
    code, dropped = status.exit_code, status.stdout_dropped or status.stderr_dropped
    counts = (status.seconds, status.stdout_dropped, status.stderr_dropped, status.gateway_misses)
    impossible = {
        f"its exit code is {code}, which no process can have": code is not None and not 0 <= code <= 255,
        "it has an exit code, though it could not be started": code is not None and status.start_error,
        "it was started and has ended, but has no exit code": code is None and not status.start_error,
        "it has a status, though the engine could not run it": process.engine_error,
        "its status has a negative time or count": min(counts) < 0,
        f"it met its deadline after {status.seconds:g} s, though it was allowed {terms.seconds:g} s": (
            status.stopped == "deadline" and status.seconds < terms.seconds - _ROUNDING
        ),
        "it was stopped for its output, though none was dropped": status.stopped == "output" and not dropped,
        "it passed the output limit, and was not stopped": dropped and status.stopped is None,
        "it was stopped after a final event, though the freeze names none": (
            status.stopped == "lingered" and not terms.may_linger
        ),
        "it missed the gateway, though it had none": status.gateway_misses and not terms.has_gateway,
    }
    return (text for text, holds in impossible.items() if holds)


def _traffic(intent: Intent, receipt: Receipt) -> Iterator[str]:
    if receipt.gateway == "none" and receipt.exchanges:
        yield "it has model exchanges, though it had no gateway"
    if receipt.gateway_stall_seconds < 0:
        yield "its gateway stood still for a negative time"
    requests = sum(each.ending != "refused" and each.withheld != "repeated" for each in receipt.exchanges)
    if (most := intent.allowance.requests) is not None and requests > most:
        yield f"{requests:,} requests were forwarded, but it was allowed {most:,}"
    waits = [each.wait_seconds for each in receipt.exchanges]
    # A gateway that died may have lost a request's last attempt.
    waited = max(waits, default=0), sum(waits) / max(1, requests) if receipt.gateway == "closed" else 0
    if max(waited) > intent.retry_seconds + _ROUNDING * len(waits):
        yield f"the gateway waited {max(waited):g} s over a request, but may wait {intent.retry_seconds:g} s"


def exchange_contradictions(
    subject: str, exchanges: Iterable[Exchange], is_published: bool
) -> Iterator[Contradiction]:
    """Each value that no gateway writes, at the first of these exchanges that has it."""
    first: dict[str, int] = {}
    for number, exchange in enumerate(exchanges, 1):
        for text in _exchange(exchange, is_published):
            first.setdefault(text, number)
    return _certain(subject, (f"request {number} {text}" for text, number in first.items()))


def _exchange(exchange: Exchange, is_published: bool) -> Iterator[str]:
    status, first_byte, seconds = exchange.status, exchange.first_byte_seconds, exchange.seconds
    amounts = (first_byte, seconds, exchange.wait_seconds, exchange.quiet_seconds)
    had_response = status is not None
    impossible = {
        "has a time with no time zone": exchange.started.tzinfo is None,
        "has a negative time or size": any(
            (n or 0) < 0 for n in (*amounts, *(exchange.original_bytes or ()))
        ),
        "ended before its first byte came": seconds is not None and (first_byte or 0) > max(0, seconds),
        # Any three digits, since a faulty server may send them.
        f"has the status {status}, which no response can have": not 0 <= (status or 0) <= 999,
        "has a response, though it reached no provider": (
            had_response and (exchange.ending == "unreachable" or exchange.unsent)
        ),
        f"is {exchange.ending}, but has no response": exchange.ending in ("complete", "cut")
        and not had_response,
        "is recorded as both refused and forwarded": (exchange.ending == "refused") != bool(exchange.refusal),
        "was followed by a wait, though the actor was given it": exchange.wait_seconds
        and not exchange.withheld,
        "has sizes from before a redaction, in a bundle that is not published": (
            exchange.original_bytes and not is_published
        ),
    }
    return (text for text, holds in impossible.items() if holds)
