"""What a call may use under the frozen limits, and what it did use."""

from sealrun.evidence.capture import Allowance
from sealrun.scoring.document import CallResult, Charge
from sealrun.study.manifest.limits import Limits
from sealrun.wire.usage import total_tokens

# The fields of an Allowance and of a Budget.
UNITS = ("requests", "tokens", "seconds", "cost")
# Less than this is not worth starting a call for.
LEAST = {"requests": 1, "tokens": 1, "seconds": 0.001, "cost": 1e-9}


def full_allowance(limits: Limits) -> Allowance:
    """What a call may use when no budget holds it back."""
    return Allowance(
        requests=limits.call_requests,
        tokens=limits.call_tokens,
        seconds=limits.call_seconds,
        cost=limits.call_cost,
    )


def is_within(allowance: Allowance, limits: Limits) -> bool:
    given = vars(allowance)
    return all(
        most is None or (given[unit] is not None and given[unit] <= most)
        for unit, most in vars(full_allowance(limits)).items()
    )


def spent_by(call: CallResult, limits: Limits) -> dict[str, float]:
    """What counts against a run's budget. A call whose time is unknown counts as having used it all."""
    charged = call.charged or Charge(requests=0, tokens=0, cost=None)
    return {
        "requests": call.requests,
        "tokens": total_tokens(call.usage) + charged.tokens,
        "seconds": limits.call_seconds if call.seconds is None else call.seconds,
        "cost": (call.cost or 0) + (charged.cost or 0),
    }
