"""What writing and using a memory cost, and when it pays back."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sealrun.base.records import Record
from sealrun.scoring.costs.phases import add_phases
from sealrun.scoring.costs.totals import seen_usage
from sealrun.scoring.document import EpisodeResult
from sealrun.wire.usage import total_tokens

Unit = Literal["cost", "tokens"]
Outcome = Literal["in time", "from the start", "never", "unknown"]


class Spending(Record):
    """The mean over histories, or over questions. A part that some episode did not report is null."""

    tokens: float | None
    # Those of `tokens` that went to `other_models`, such as for embeddings.
    other_tokens: float | None
    cost: float | None
    seconds: float | None


class ArmEpisodes(NamedTuple):
    """One arm's sessions and scored questions, and its actor's own model."""

    sessions: Sequence[EpisodeResult]
    questions: Sequence[EpisodeResult]
    model: str | None

    def writing(self) -> Spending:
        return self._mean(self.sessions, len({each.chain for each in self.questions}))

    def using(self, other: "ArmEpisodes") -> Spending:
        """Over the questions that both arms answered, since one that a provider turned down cost nothing."""
        theirs = {(each.profile, each.repetition, each.task) for each in other.questions if not each.cause}
        both = [e for e in self.questions if not e.cause and (e.profile, e.repetition, e.task) in theirs]
        return self._mean(both, len(both))

    def _mean(self, episodes: Sequence[EpisodeResult], count: int) -> Spending:
        """What a provider's faults cost says nothing about the arm, and is left out."""
        calls = [call for each in episodes for call in each.calls if not call.superseded]
        retried = add_phases([call.retried for call in calls if call.retried])
        has_usage = sum(call.usage_missing for call in calls) <= retried.usage_missing
        has_cost = sum(call.cost_missing for call in calls) <= retried.cost_missing
        by_model = [pair for call in calls for pair in (call.usage_by_model or {}).items()]
        others = (total_tokens(usage) for name, usage in by_model if self.model and name != self.model)
        totals = {
            "tokens": sum(total_tokens(seen_usage(call)) for call in calls) if has_usage else None,
            "other_tokens": sum(others) if has_usage else None,
            "cost": math.fsum(call.cost or 0 for call in calls) - (retried.cost or 0) if has_cost else None,
            "seconds": math.fsum(call.seconds or 0 for call in calls),
        }
        return Spending(
            **{k: None if total is None or not count else total / count for k, total in totals.items()}
        )


def payback(own: ArmEpisodes, other: ArmEpisodes, unit: Unit) -> tuple[Outcome, int | None]:
    """With `in time`, the number of questions on one history from which it has cost no more."""
    parts = (own.writing(), other.writing(), other.using(own), own.using(other))
    if None in (amounts := [getattr(part, unit) for part in parts]):
        return "unknown", None
    extra, saved = amounts[0] - amounts[1], amounts[2] - amounts[3]
    if extra <= 0 <= saved:
        return "from the start", None
    return ("in time", math.ceil(round(extra / saved, 9))) if saved > 0 else ("never", None)
