"""Totals over calls and episodes. A total with missing parts says how many are missing."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sealrun.evidence.capture import Usage
from sealrun.scoring.calls.trace_match import disagree
from sealrun.scoring.document import CallResult, EpisodeResult, Resources, Tally
from sealrun.wire.usage import add_usage, usage_without


def seen_usage(call: CallResult) -> Usage | None:
    """The call's usage, less that of the attempts which the gateway kept from the actor."""
    return usage_without(call.usage, call.retried.usage if call.retried else None)


def resources(calls: Sequence[CallResult]) -> Resources:
    # Only an actor that keeps a trace can be missing what a trace gives.
    traced = [call for call in calls if call.bound is not None]
    return Resources(
        requests=sum(call.requests for call in calls),
        request_bytes=sum(call.request_bytes for call in calls),
        response_bytes=sum(call.response_bytes for call in calls),
        usage=add_usage(call.usage for call in calls if call.usage),
        usage_missing=sum(call.usage_missing for call in calls),
        native_usage=add_usage(call.native_usage for call in calls if call.native_usage),
        native_usage_missing=sum(call.native_usage is None for call in traced),
        usage_disagreements=sum(bool(disagree(call.native_usage, seen_usage(call))) for call in calls),
        cost=_known((call.cost for call in calls), digits=12),
        cost_missing=sum(call.cost_missing for call in calls),
        seconds=_known(call.seconds for call in calls),
        seconds_missing=sum(call.seconds is None for call in calls),
        native_seconds=_known(call.native_seconds for call in calls),
        native_seconds_missing=sum(call.native_seconds is None for call in traced),
    )


def tally(episodes: Sequence[EpisodeResult], has_looks: bool = False) -> dict[str, Any]:
    """The fields of a Tally."""
    counts = Counter(episode.status for episode in episodes)
    calls = [call for episode in episodes for call in episode.calls]
    names = dict.fromkeys(name for episode in episodes for name in episode.measures)
    values = {name: [e.measures[name] for e in episodes if name in e.measures] for name in names}
    built = Tally(
        **dict(resources(calls)),
        planned=len(episodes),
        passed=counts["passed"],
        failed=counts["failed"],
        answered=counts["answered"],
        error=counts["error"],
        pending=counts["pending"],
        skipped=counts["skipped"] if has_looks else None,
        empty_answers=sum(episode.answer == "empty" for episode in episodes),
        cut_off_answers=sum(episode.answer == "cut off" for episode in episodes),
        calls=len(calls),
        retried=sum(call.retried.requests for call in calls if call.retried),
        measures={name: _known(found) for name, found in values.items()},
        measures_missing={name: found.count(None) for name, found in values.items() if None in found},
    )
    return dict(built)


def _known(values: Iterable[float | None], digits: int = 6) -> float | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    # fsum gives the same result on every Python version, where sum does not.
    return sum(known) if all(isinstance(value, int) for value in known) else round(math.fsum(known), digits)
