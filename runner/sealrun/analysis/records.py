"""What comparing two arms comes to."""

from sealrun.base.records import Record
from sealrun.study.manifest.analysis import ClusterBy
from sealrun.study.measures import Better


class ClusterDifference(Record):
    """Arm minus baseline in one cluster, as the mean over its pairs."""

    cluster: str
    pairs: int
    difference: float


class Comparison(Record):
    """One arm against the baseline, in one measure."""

    arm: str
    baseline: str
    measure: str
    # The measure in words, as in "pass rate". A share is between 0 and 1, and is shown in points.
    label: str
    is_share: bool
    better: Better
    primary: bool
    # Arm minus baseline, as the mean of the clusters' means. Null if no pair has both values.
    difference: float | None
    # Each side's own mean over the same pairs, weighted alike, so that they differ by `difference`.
    arm_mean: float | None
    baseline_mean: float | None
    # A 95% interval that agrees with the test. Where it is null, `reason` says why.
    low: float | None
    high: float | None
    reason: str | None
    # Null in an exploratory study and for an audit, where the interval is descriptive and no test.
    # `p_holm` is only for the primary measure.
    p: float | None
    p_holm: float | None
    exact: bool
    clusters: int
    pairs: int
    # Pairs in which the arm did better, the same and worse.
    wins: int
    ties: int
    losses: int
    by_cluster: tuple[ClusterDifference, ...]
    # Planned episodes with no value.
    arm_missing: int
    baseline_missing: int
    # The difference if every missing value were at its worst, or its best, for the arm.
    # Null if none is missing, or if the measure has no bounds.
    worst_case: float | None
    best_case: float | None


class Design(Record):
    """How the episodes were grouped, and what was declared before the run."""

    cluster_by: ClusterBy
    clusters: int
    # A chained study with one profile speaks of that one chain only.
    one_chain: bool
    primary: str
    exploratory: bool


class Decision(Record):
    """Whether the run meets its decision rule, and why."""

    # The frozen rule, in words.
    rule: str
    met: bool
    reasons: tuple[str, ...]


class Analysed(Record):
    """A run's design, comparisons and decision."""

    design: Design
    # The primary measure's come first.
    comparisons: tuple[Comparison, ...]
    decision: Decision | None
