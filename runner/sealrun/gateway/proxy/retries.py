"""When a request is sent again, and how long the gateway waits first."""

import os
import random
import time
from collections.abc import Callable
from contextlib import suppress

from sealrun.evidence.capture import ExchangeHead
from sealrun.gateway.routes import Route, Wait
from sealrun.wire.faults.classification import asked_wait, describe, fault_of, is_rate_limit, time_withheld
from sealrun.wire.messages import Reply

FIRST_WAIT_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
# An address that has never answered is more likely mistyped than down.
ATTEMPTS_TO_CONNECT = 3


def longest_extension(retry_seconds: float) -> float:
    """The most that all the waits of one call may move its deadline. Other machines rely on this bound."""
    return max(3 * retry_seconds, 1800) if retry_seconds else 0


class Retries:
    """One call's retries, and the time that they have taken from its actor."""

    def __init__(self, route: Route, reached: set[str], notify: Callable[[Wait], None]) -> None:
        """`reached` has the addresses that have answered this gateway. All its calls share it."""
        self._route, self._reached, self._notify = route, reached, notify
        self._withheld: list[ExchangeHead] = []
        self.extension = 0.0

    def note_response(self, address: str) -> None:
        self._reached.add(address)

    def wait_after(
        self, address: str, head: ExchangeHead, reply: Reply, attempt: int, since: float
    ) -> float | None:
        """The seconds to wait before sending the request again, or None if the actor gets this attempt.

        `since` is when the request first failed.
        """
        if fault_of(head, reply) != "passing":
            return None
        if head.unsent and address not in self._reached and attempt >= ATTEMPTS_TO_CONNECT:
            return None
        allowed, asked = self._route.retry_seconds, asked_wait(head, reply)
        in_call = longest_extension(allowed) - self.extension - (head.seconds or 0)
        left = min(allowed - (time.monotonic() - since), in_call)
        # A provider turns down an attempt that comes earlier than it asked for.
        if left <= 0 or asked > left:
            return None
        backoff = min(FIRST_WAIT_SECONDS * 2 ** min(attempt - 1, 16), LONGEST_BACKOFF_SECONDS)
        # The jitter keeps calls that failed together from all coming back together.
        return round(min(left, max(asked, backoff) + random.uniform(0, backoff / 4)), 3)

    def note_wait(self, head: ExchangeHead, reply: Reply) -> None:
        """Moves the call's deadline by this attempt and its wait, before the wait begins."""
        self._withheld.append(head)
        self.extension = time_withheld(self._withheld)
        # Written elsewhere and renamed, so that no link that a root actor has left is followed.
        draft = self._route.spool / "extension"
        for path in self._route.extension_files:
            # Then the deadline stays, and a call that meets it while waiting is the provider's error.
            with suppress(OSError):
                draft.write_text(str(self.extension))
                draft.chmod(0o644)
                os.replace(draft, path)
        reason = describe(head, reply)
        self._notify(Wait(reason=reason, seconds=head.wait_seconds, rate_limited=is_rate_limit(head, reply)))
