"""The keys under `analysis` and `amends`: what the author commits to before any result exists."""

from typing import Annotated, Literal

from pydantic import Field

from sealrun.base.records import Digest, Record
from sealrun.study.manifest.values import Name, Text

ClusterBy = Literal["cluster", "profile", "task", "repetition"]
Margin = Annotated[float, Field(ge=0)]


class Threshold(Record):
    """In the measure's own units and its better direction. With neither margin, the least gain is 0."""

    min_gain: Margin | None = None
    """The least gain over the baseline, in the measure's units. Write 5 points as 0.05."""
    max_loss: Margin | None = None
    """In place of `min_gain`: the largest loss that is still accepted."""
    relative: bool = False
    """Whether the margin is a fraction of the baseline's mean."""
    by: Literal["interval", "estimate"] = "interval"
    """Whether the whole interval must clear the margin, or only the estimate."""

    @property
    def least(self) -> float:
        return -self.max_loss if self.max_loss else self.min_gain or 0.0


class DecisionRule(Threshold):
    """What one arm must show in the primary measure, and in each measure under `guards`."""

    arm: Name | None = None
    """The arm that the rule is about. By default, the only one besides the baseline."""
    guards: dict[Text, Threshold] = Field(default={})
    """By measure, further margins that must hold too."""


class Analysis(Record):
    primary: Text = "passed"
    """The measure that answers the study's question."""
    exploratory: bool = False
    """True says that no significance will be claimed."""
    cluster: ClusterBy | None = None
    """Which blocks count as one observation."""
    lower_is_better: tuple[Text, ...] = ()
    """Scores of checks and reviews that are better when lower."""
    decision: DecisionRule | None = None
    """What an arm must show in the primary measure to be adopted."""
    notes: Text | None = None
    """Text for the registration."""


class Amends(Record):
    freeze: Digest
    """The digest of the earlier freeze."""
    reason: Text
    """Why it was changed."""
