"""Packets, verdicts, and what a review comes to."""

from typing import Literal

from sealrun.base.records import Digest, Record, added
from sealrun.evidence.journals.review_entries import Kind, MadeBy
from sealrun.scoring.document import Phase


class Packet(Record):
    """All that a reviewer learns of one episode. It has no id, and in a blind review no arm."""

    rubric: str
    # The judged texts by part, and what is given besides by name.
    judged: dict[str, str]
    context: dict[str, str]
    sources: tuple[str, ...] = ()
    # The task's own, if it has one.
    reference: str | None = added(None)


class Leak(Record):
    """Text in an episode's packet that could reveal its arm."""

    episode: str
    text: str
    why: str
    masked: bool


class Packets(Record):
    """One rubric's packets, and the leaks that were found in them."""

    by_episode: dict[str, Packet]
    # Why each other episode that the rubric covers has none.
    left_out: dict[str, str]
    leaks: tuple[Leak, ...]


class Verdict(Record):
    """One reviewer's answer on one criterion, with its support."""

    # Null is UNKNOWN, and `reason` then says why.
    value: str | None
    reason: str | None = None
    quotes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    explanation: str = ""


class Judgment(Record):
    """All of one reviewer's verdicts on one packet."""

    packet: str
    rubric: str
    episode: str
    arm: str
    reviewer: str
    made_by: MadeBy
    # The model that the provider said had answered, and the digest of the raw reply or sheet.
    model: str | None
    reply: Digest | None
    # By PART/CRITERION.
    verdicts: dict[str, Verdict]


class Count(Record):
    """What one reviewer made of one arm under one PART/CRITERION."""

    key: str
    arm: str
    reviewer: str
    values: dict[str, int]
    unknown: int
    # Over the known verdicts. A scale has a mean only if all its scores are numbers.
    pass_rate: float | None
    mean: float | None


class Agreement(Record):
    """How far the reviewers agree."""

    # Verdicts on which at least two reviewers gave a known value, and the share of their pairs that agree.
    compared: int
    raw: float | None
    level: Literal["nominal", "ordinal"] | None
    # Krippendorff's. Where it is null, `reason` says why.
    alpha: float | None
    reason: str | None = None


class Disagreement(Record):
    """A criterion of one episode on which reviewers gave different known verdicts."""

    key: str
    episode: str
    arm: str
    # By reviewer. Null is UNKNOWN.
    values: dict[str, str | None]


class Summary(Record):
    """One rubric's judgments, counted. No figure merges the verdicts of different reviewers."""

    counts: tuple[Count, ...]
    # By PART/CRITERION.
    agreement: dict[str, Agreement]
    overall: Agreement
    disagreements: tuple[Disagreement, ...]


class RubricResult(Record):
    """What one rubric covered, and its counts."""

    added_after_freeze: bool
    packets: int
    left_out: dict[str, str]
    leaks: tuple[Leak, ...]
    summary: Summary


class ReviewerResult(Record):
    """Who a reviewer was, and what its requests used."""

    made_by: MadeBy
    added_after_freeze: bool
    scripted: bool
    models: tuple[str, ...]
    # Null for an outside reviewer, who has no receipts.
    traffic: Phase | None


class ReviewResult(Record):
    """One review or audit, with its judgments and what is derived from them."""

    number: int
    kind: Kind
    # The bundle that was judged.
    of: Digest
    rubrics: dict[str, RubricResult]
    reviewers: dict[str, ReviewerResult]
    judgments: tuple[Judgment, ...]
    # Packets that a model reviewer was never sent, because the review was sealed early.
    not_asked: int
