"""When a call that another machine claimed may be given up."""

from datetime import datetime, timedelta

from sealrun.base.records import now
from sealrun.errors import HeldError
from sealrun.evidence.journals.entries import Intent
from sealrun.gateway.proxy.retries import longest_extension

# Time for the other machine to start the container and store the evidence, and for clocks that differ.
GRACE_SECONDS = 120


def expiry(intent: Intent) -> datetime:
    """The time by which the call must have ended and been stored, on whichever machine."""
    longest = (intent.allowance.seconds or 0) + longest_extension(intent.retry_seconds)
    return intent.at + timedelta(seconds=longest + GRACE_SECONDS)


def require_expired(intent: Intent) -> None:
    """Raise HeldError while another machine may still be running this call."""
    if now() < (end := expiry(intent)):
        raise HeldError(
            f"Another machine holds call {intent.call.id}, and may still be running it. Continue the run "
            f"there, or here after {end:%Y-%m-%d %H:%M:%S} UTC, when the call counts as interrupted."
        )
