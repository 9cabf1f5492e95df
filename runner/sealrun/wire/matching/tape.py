"""Pairs a call's live requests with its recorded ones. The gateway and the comparison both use this."""

from collections.abc import Callable

from sealrun.wire.matching.volatile import Normal, agreement
from sealrun.wire.traffic_rules import TrafficRules


class Tape:
    """The recorded requests of one call. Each is given to the first live request that equals it."""

    def __init__(
        self, length: int, request: Callable[[int], Normal], rules: TrafficRules, masked: bool = False
    ) -> None:
        self._rules, self._masked = rules, masked
        # Read when needed: each request repeats the last, so all of them together can be very large.
        self.request = request
        self.unserved = list(range(length))
        # The live name for each recorded one.
        self.names: dict[str, str] = {}
        self.has_diverged = False

    def take(self, live: Normal) -> int | None:
        """The earliest unserved request that equals `live`. After one miss there are no more."""
        for index in () if self.has_diverged else self.unserved:
            if (
                names := agreement(self.request(index), live, self.names, self._rules, self._masked)
            ) is not None:
                self.names = names
                self.unserved.remove(index)
                return index
        self.has_diverged = True
        return None

    def nearest(self, live: Normal) -> int | None:
        """The unserved request that `live` was most likely meant to be."""
        lines = set(live.lines)
        return min(self.unserved, key=lambda i: len(lines ^ set(self.request(i).lines)), default=None)
