"""The end of `verify`, for someone who does not program: what is shown, and what rests on someone's word."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sealrun.base.wording import counted
from sealrun.verify.findings import Verdict

Answer = Literal["yes", "in part", "no", "not shown"]


class Item(NamedTuple):
    """One line of the checklist, with its answer."""

    answer: Answer
    text: str


def checklist(verdict: Verdict) -> Iterator[Item]:
    if not verdict.ok:
        yield Item(
            "no", "That the evidence holds. Do not rely on these results until the problems are explained."
        )
        return
    scores_withheld = any(not text.startswith("review ") for text in verdict.not_checkable)
    whole: Answer = "in part" if scores_withheld or verdict.episodes_on_trust else "yes"
    yield Item("yes", "Every stored file is exactly as it was when the bundle was sealed.")
    if verdict.published_from:
        yield Item(
            "yes" if verdict.derived else "not shown", "Publication removed only what its record lists."
        )
    if any(text.startswith("review ") for text in verdict.not_checkable):
        yield Item("in part", "The reviews and audits follow from the recorded evidence.")
    yield Item(whole, "Every score and total follows from the recorded evidence.")
    if look := verdict.stopped_at_look:
        yield Item(whole, f"Every episode was run up to look {look}, where the frozen plan ends the run.")
    else:
        yield Item("no" if verdict.pending else whole, "Every planned episode was run, and none is left out.")
    if verdict.rechecked:
        yield Item(
            "yes", f"{counted(verdict.rechecked, 'test command')} ran again here, with the same result."
        )
    yield from _attested(verdict)
    yield Item("no" if verdict.scripted else "not shown", "A real model answered. " + _model(verdict))
    yield Item(
        "not shown", "No other run went unreported, and the times are true. That is the operator's word."
    )


def _attested(verdict: Verdict) -> Iterator[Item]:
    attested = verdict.attested
    if attested and attested.bundle_signed_by:
        yield Item(
            "yes", f"The bundle comes from {', '.join(attested.bundle_signed_by)}, whose key you trust."
        )
    else:
        yield Item("not shown", "The bundle comes from its author. That takes a signature, and --signers.")
    if attested and attested.stamped_at:
        yield Item("yes", f"The plan existed by {attested.stamped_at:%Y-%m-%d %H:%M:%S} UTC.")
        if attested.first_call:
            before = attested.stamped_at <= attested.first_call
            yield Item("yes" if before else "no", "That is before the time given for the first call.")
    else:
        yield Item("not shown", "The plan came before the run. That takes a timestamp, and --roots.")


def _model(verdict: Verdict) -> str:
    return "It was scripted." if verdict.scripted else "Providers do not sign their answers."
