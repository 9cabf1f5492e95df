"""Tables of a review or a model audit: who judged, the verdicts, and all that weakens them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from sealrun.judging.records import (
    Count,
    Judgment,
    ReviewResult,
    RubricResult,
    Summary,
)
from sealrun.report.content.review_words import LATE, REHEARSAL, alpha, score, standing
from sealrun.report.content.text import counted, number
from sealrun.report.terminal.drawing import plain, table

_LISTED = 20


def show_review(review: ReviewResult) -> Iterator[RenderableType]:
    if not review.rubrics:
        yield plain(f"{review.kind.capitalize()} {review.number}", "bold")
        return
    judgments = counted(len(review.judgments), "judgment")
    heading = f"{review.kind.capitalize()} {review.number}: {judgments}. The exact scores stay as they are."
    yield plain(heading, "bold")
    yield from _reviewers(review)
    if review.not_asked:
        yield plain(f"Sealed early: {counted(review.not_asked, 'packet')} never sent.", "yellow")
    for name, rubric in review.rubrics.items():
        yield from _rubric(name, rubric, [found for found in review.judgments if found.rubric == name])


def _reviewers(review: ReviewResult) -> Iterator[RenderableType]:
    judged = Counter(judgment.reviewer for judgment in review.judgments)
    rows = [
        [name, standing(reviewer), ", ".join(reviewer.models), judged[name]]
        for name, reviewer in review.reviewers.items()
    ]
    yield from _listed("Reviewers", ["reviewer", "verdicts are", "model that answered", "packets"], rows, 3)
    if any(reviewer.scripted for reviewer in review.reviewers.values()):
        yield plain(REHEARSAL, "yellow")


def _rubric(name: str, rubric: RubricResult, judgments: Sequence[Judgment]) -> Iterator[RenderableType]:
    summary = rubric.summary
    doubts = {
        f"{len(rubric.left_out):,} left out": len(rubric.left_out),
        counted(len(rubric.leaks), "leak"): len(rubric.leaks),
        f"{sum(count.unknown for count in summary.counts):,} UNKNOWN": sum(c.unknown for c in summary.counts),
        counted(len(summary.disagreements), "disagreement"): len(summary.disagreements),
    }
    late = f" ({LATE})" if rubric.added_after_freeze else ""
    heading = plain(f"Rubric {name}{late}: {counted(rubric.packets, 'packet')}", "bold")
    yield Text(", ").join([heading, *(plain(text, "yellow" if n else "") for text, n in doubts.items())])
    if summary.counts:
        headers = ["criterion", "arm", "reviewer", "verdicts", "UNKNOWN", "score"]
        yield table(headers, map(_count, summary.counts), labels=4)
        yield from _agreement(summary)
    reasons = Counter(
        (judgment.reviewer, verdict.reason)
        for judgment in judgments
        for verdict in judgment.verdicts.values()
        if verdict.value is None
    )
    unknowns = [[*cause, count] for cause, count in reasons.most_common()]
    yield from _listed("UNKNOWN", ["reviewer", "why", "verdicts"], unknowns, 2)
    # Those that reviewers could read come first.
    leaks = Counter((leak.masked, leak.text, leak.why) for leak in rubric.leaks)
    rows = [[text, why, "yes" if masked else "NO", n] for (masked, text, why), n in sorted(leaks.items())]
    yield from _listed("Leaks that could reveal the arm", ["text", "why", "masked", "packets"], rows, 3)
    yield from _listed("Left out", ["episode", "why"], list(rubric.left_out.items()), 2)


def _count(count: Count) -> list[object]:
    values = ", ".join(f"{value}: {n}" for value, n in count.values.items() if n)
    unknown = plain(count.unknown, "yellow" if count.unknown else "")
    return [count.key, count.arm, count.reviewer, values, unknown, score(count)]


def _agreement(summary: Summary) -> Iterator[RenderableType]:
    if not summary.overall.compared:
        yield plain(f"Agreement is unknown: {summary.overall.reason}.")
        return
    lines = summary.agreement | {"overall": summary.overall}
    rows = [[key, found.compared, number(found.raw), alpha(found)] for key, found in lines.items()]
    yield table(["criterion", "compared", "raw", "Krippendorff's alpha"], rows, title="Agreement")
    disagreements = [
        [found.key, found.episode, ", ".join(f"{who}: {v or 'UNKNOWN'}" for who, v in found.values.items())]
        for found in summary.disagreements
    ]
    yield from _listed("Disagreements", ["criterion", "episode", "verdicts"], disagreements, 3)


def _listed(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[object]], labels: int
) -> Iterator[RenderableType]:
    if rows:
        yield table(headers, rows[:_LISTED], labels=labels, title=title)
    if len(rows) > _LISTED:
        yield plain(f"And {len(rows) - _LISTED:,} more, which --json lists.")
