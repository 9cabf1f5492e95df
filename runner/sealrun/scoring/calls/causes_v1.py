"""Version 1 of the rules on a provider's faults. Freezes that name it are scored by it for good."""

import re
from typing import Literal

from sealrun.evidence.capture import ExchangeHead, Status
from sealrun.scoring.calls.causes import CauseFinder, Outcome, because
from sealrun.wire.exchange import OWN_CODE
from sealrun.wire.faults.classification import describe
from sealrun.wire.messages import Reply

_KEY = re.compile(
    r"insufficient_quota|invalid_api_key|billing_hard_limit|billing_not_active|credit balance is too low"
    r"|insufficient (credits|balance)|authentication_error|billing_error",
    re.IGNORECASE,
)
_CONTEXT = re.compile(
    r"context_length_exceeded|context_window_exceeded|exceed_context_size|maximum context length"
    r"|exceeds the (available )?context (window|size)|prompt is too long|exceed context limit",
    re.IGNORECASE,
)


def fault_v1(head: ExchangeHead, reply: Reply) -> Literal["key", "provider", "context"] | None:
    """How the provider failed this exchange, if it did. Only `context` is the actor's own doing."""
    if head.ending in ("refused", "abandoned", "open"):
        return None
    code = reply.error_code or ""
    words = "" if code.startswith(OWN_CODE) else f"{code} {reply.error or ''}"
    if head.status in (401, 402, 403) or _KEY.search(words):
        return "key"
    if _CONTEXT.search(words):
        return "context"
    answered = head.ending == "complete" and head.status is not None and head.status < 300
    return None if answered and reply.finished and reply.error is None else "provider"


class CauseFinderV1(CauseFinder):
    """It looks at the last exchange alone, and sees a stall only where no response had begun."""

    def may_repeat(self) -> bool:
        status = (self.traffic.forwarded[-1][0].status if self.traffic.forwarded else None) or 0
        return self._last_kind() != "key" and not (400 <= status < 500 and status not in (408, 409, 429))

    def _last_kind(self) -> str | None:
        return fault_v1(*self.traffic.forwarded[-1]) if self.traffic.forwarded else None

    def _upstream(self, status: Status, own: Outcome | None) -> Outcome | None:
        if not self.traffic.forwarded:
            return None
        last, reply = self.traffic.forwarded[-1]
        if self._last_kind() in ("key", "provider"):
            return because("provider", describe(last, reply))
        silence = (last.seconds or 0) if last.ending == "abandoned" and last.status is None else 0
        if status.stopped == "deadline" and silence > status.seconds / 2:
            return because("provider", f"the provider had not begun to answer after {silence:.0f} s")
        return None

    def _overflow(self) -> str | None:
        return describe(*self.traffic.forwarded[-1]) if self._last_kind() == "context" else None
