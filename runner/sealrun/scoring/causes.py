"""Why a call ended badly: by the actor's own doing, or by a fault of the infrastructure."""

from typing import NamedTuple, get_args

from sealrun.actors.adapter import Output
from sealrun.evidence.capture import Status
from sealrun.evidence.entries import Receipt
from sealrun.scoring.document import Cause, EpisodeStatus, FaultCause
from sealrun.scoring.traffic import Traffic


class Outcome(NamedTuple):
    status: EpisodeStatus
    cause: Cause | None = None
    detail: str | None = None


def because(cause: Cause, detail: str) -> Outcome:
    return Outcome("error" if cause in get_args(FaultCause) else "failed", cause, detail)


def mishap(receipt: Receipt, output: Output, traffic: Traffic) -> Outcome | None:
    """None if the call ended in a response that can be judged. Faults come first: they explain the rest."""
    process, status = receipt.process, receipt.process.status
    if complaint := process.engine_error or (status and status.start_error):
        return because("engine", f"the actor could not be started: {complaint}")
    if status is None:
        if process.out_of_memory:
            return because("out_of_memory", "the container ran out of memory")
        return because("interrupted", "the container ended without a status")
    if traffic.fault in ("key", "provider"):
        return because("provider", traffic.fault_detail)
    if receipt.gateway == "died":
        return because("interrupted", "the gateway died during the call")
    return _actors_doing(receipt, status, output, traffic)


def _actors_doing(receipt: Receipt, status: Status, output: Output, traffic: Traffic) -> Outcome | None:
    if status.stopped == "deadline":
        return because("timeout", "the call reached its deadline")
    if status.stopped == "output":
        return because("limit", "the actor printed more than limits.output_mb")
    if receipt.oversize:
        return because("limit", receipt.oversize)
    for exchange in traffic.refused:
        if exchange.refusal in ("allowance", "size"):
            return because("limit", exchange.detail or "the gateway refused a request")
    if (status.exit_code == 0 or status.stopped == "lingered") and output.failure is None:
        return None
    if receipt.process.out_of_memory:
        return because("out_of_memory", "the actor went past limits.memory_mb")
    if traffic.fault == "context":
        return because("limit", traffic.fault_detail)
    reason = f": {output.failure[:300]}" if output.failure else ""
    return because("actor_exit", f"the actor exited with {status.exit_code}{reason}")
