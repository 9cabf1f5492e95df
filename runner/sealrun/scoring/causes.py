"""Why a call ended badly: by the actor's own doing, or by a fault of the infrastructure."""

from dataclasses import dataclass
from typing import NamedTuple, get_args

from sealrun.actors.adapter import Output
from sealrun.evidence.capture import Allowance, Status
from sealrun.evidence.entries import Receipt
from sealrun.scoring.document import Cause, EpisodeStatus, FaultCause
from sealrun.scoring.traffic import Traffic
from sealrun.study.manifest import Limits
from sealrun.wire.usage import total_tokens


class Outcome(NamedTuple):
    status: EpisodeStatus
    cause: Cause | None = None
    detail: str | None = None


def because(cause: Cause, detail: str) -> Outcome:
    return Outcome("error" if cause in get_args(FaultCause) else "failed", cause, detail)


_OVER_BUDGET = because("interrupted", "the run's budget left this call less than its limits allow")


@dataclass(frozen=True)
class Inquest:
    limits: Limits
    allowance: Allowance
    receipt: Receipt
    output: Output
    traffic: Traffic

    def mishap(self) -> Outcome | None:
        """None if the call's response can be judged. Faults come first, since they explain the rest."""
        process, status = self.receipt.process, self.receipt.process.status
        if self.receipt.disk_full and not self.receipt.oversize:
            return because("engine", "the disk was full when the call ended")
        if complaint := process.engine_error or (status and status.start_error):
            return because("engine", f"the actor could not be run: {complaint}")
        if status is None:
            if self.output.reconstructed:
                return because("limit", self.receipt.oversize) if self.receipt.oversize else None
            if process.out_of_memory:
                return because("out_of_memory", "the container ran out of memory")
            return because("interrupted", "the container ended without a status")
        if self.traffic.fault in ("key", "provider"):
            return because("provider", self.traffic.fault_detail)
        if status.stopped == "deadline" and (silence := self.traffic.final_silence) > status.seconds / 2:
            return because("provider", f"the provider had not begun to answer after {silence:.0f} s")
        own = self._past_a_limit(status) or self._bad_exit(status)
        if self.receipt.gateway == "died" and (own or status.gateway_misses or self.traffic.is_torn):
            return because("interrupted", "the gateway died during the call")
        return own

    def _past_a_limit(self, status: Status) -> Outcome | None:
        if status.stopped == "deadline":
            shortened = self.allowance.seconds != self.limits.call_seconds
            return _OVER_BUDGET if shortened else because("timeout", "the call reached its deadline")
        if status.stopped == "output":
            return because("limit", "the actor printed more than limits.output_mb")
        if self.receipt.oversize:
            return because("limit", self.receipt.oversize)
        for exchange in self.traffic.refused:
            if exchange.refusal == "unmetered":
                return because("provider", "the provider reported no usage, so the call's cost is unknown")
            if exchange.refusal == "allowance" and not self._used_its_limits():
                return _OVER_BUDGET
            if exchange.refusal in ("allowance", "size"):
                return because("limit", exchange.detail or "the gateway refused a request")
        return None

    def _used_its_limits(self) -> bool:
        used = (len(self.traffic.forwarded), total_tokens(self.traffic.usage), self.traffic.cost or 0)
        most = (self.limits.call_requests, self.limits.call_tokens, self.limits.call_cost)
        return any(limit is not None and amount >= limit for amount, limit in zip(used, most, strict=True))

    def _bad_exit(self, status: Status) -> Outcome | None:
        if (status.exit_code == 0 or status.stopped == "lingered") and self.output.failure is None:
            return None
        if self.receipt.process.out_of_memory:
            return because("out_of_memory", "the actor went past limits.memory_mb")
        if self.traffic.fault == "context":
            return because("limit", self.traffic.fault_detail)
        reason = f": {self.output.failure[:300]}" if self.output.failure else ""
        return because("actor_exit", f"the actor exited with {status.exit_code}{reason}")
