"""The words for a review's reviewers and figures, which the terminal and the HTML report share."""

from sealrun.judging.records import Agreement, Count, ReviewerResult

LATE = "added after the freeze"
REHEARSAL = "A scripted reviewer rehearses the protocol. Its verdicts are no evidence."


def made_by(reviewer: ReviewerResult) -> str:
    by_model = "scripted" if reviewer.scripted else "model-labelled"
    return "by a person" if reviewer.made_by == "person" else by_model


def standing(reviewer: ReviewerResult) -> str:
    """Who made the verdicts, and all that weakens them."""
    notes = [made_by(reviewer)]
    if reviewer.traffic is None:
        notes.append("imported without receipts")
    if reviewer.added_after_freeze:
        notes.append(LATE)
    return ", ".join(notes)


def score(count: Count) -> str:
    if count.pass_rate is not None:
        return f"{count.pass_rate:.0%} pass"
    return "" if count.mean is None else f"mean {count.mean:.2f}"


def alpha(found: Agreement) -> str:
    return f"none: {found.reason}" if found.alpha is None else f"{found.alpha:.3f} ({found.level})"
