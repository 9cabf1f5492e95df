"""The keys under `analysis` and `amends`: what the author commits to before any result exists."""

from typing import Annotated, Literal

from pydantic import Field

from sealrun.records import Digest, Record
from sealrun.study.values import Name, Text

ClusterBy = Literal["cluster", "profile", "task", "repetition"]
Margin = Annotated[float, Field(ge=0)]


class Threshold(Record):
    """In the measure's own units and its better direction. With neither margin, the least gain is 0."""

    min_gain: Margin | None = None
    max_loss: Margin | None = None
    # Whether the margin is a fraction of the baseline's mean.
    relative: bool = False
    by: Literal["interval", "estimate"] = "interval"

    @property
    def least(self) -> float:
        return -self.max_loss if self.max_loss else self.min_gain or 0.0


class DecisionRule(Threshold):
    """What one arm must show in the primary measure, and in each measure under `guards`."""

    # By default, the only arm besides the baseline.
    arm: Name | None = None
    guards: dict[Text, Threshold] = Field(default={})


class Analysis(Record):
    # The measure that answers the study's question.
    primary: Text = "passed"
    # True says that no significance will be claimed.
    exploratory: bool = False
    cluster: ClusterBy | None = None
    # Scores of checks and reviews are otherwise better when higher.
    lower_is_better: tuple[Text, ...] = ()
    decision: DecisionRule | None = None
    notes: Text | None = None


class Amends(Record):
    freeze: Digest
    reason: Text
