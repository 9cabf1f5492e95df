"""Whether a bundle can be verified, replayed and run again, and if not, why."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

from sealrun.base.records import WITHHELD, Record
from sealrun.evidence.journals.entries import CheckReceipt, Event, Intent, Receipt
from sealrun.evidence.journals.review_entries import Opened
from sealrun.evidence.run_evidence import Evidence


class Ability(Record):
    """Whether one thing can be done with a bundle, and why."""

    possible: Literal["yes", "in part", "no"]
    reasons: tuple[str, ...]


class Abilities(Record):
    """Whether a bundle can be verified, replayed and run again."""

    verify: Ability
    replay: Ability
    rerun: Ability


class CallSummary:
    """When a run's first call was made, how many ended, and which were interrupted."""

    def __init__(self) -> None:
        self.first_call: datetime | None = None
        self.ended = 0
        self.interrupted: list[str] = []
        self.has_withheld_home = False
        self.withheld_downloads = 0

    @classmethod
    def of(cls, evidence: Evidence) -> "CallSummary":
        call_summary = cls()
        for chain in evidence.study.chains:
            call_summary.count(evidence.journal(chain).events)
        return call_summary

    def add(self, later: "CallSummary") -> None:
        self.first_call = min(filter(None, (self.first_call, later.first_call)), default=None)
        self.ended += later.ended
        self.interrupted += later.interrupted
        self.has_withheld_home |= later.has_withheld_home
        self.withheld_downloads += later.withheld_downloads

    def count(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Intent):
                self.first_call = min(event.at, self.first_call or event.at)
            elif isinstance(event, Receipt):
                self.ended += 1
                self.has_withheld_home |= event.home == WITHHELD
                if event.process.status is None or event.gateway == "died":
                    self.interrupted.append(event.call)
            if isinstance(event, Receipt | CheckReceipt):
                fetched = (each for _, fetches in event.proxies() for each in fetches.requests)
                self.withheld_downloads += sum(each.response == WITHHELD for each in fetched)


def abilities(evidence: Evidence, call_summary: CallSummary | None = None) -> Abilities:
    """What can be done with this evidence. Pass `call_summary` to save reading the journals again."""
    call_summary = call_summary or CallSummary.of(evidence)
    return Abilities(
        verify=_verify(evidence, call_summary), replay=_replay(evidence, call_summary), rerun=_rerun(evidence)
    )


def gaps(evidence: Evidence, call_summary: CallSummary | None = None) -> Iterator[str]:
    """What a publication keeps `verify` from computing again."""
    study, publication = evidence.study, evidence.publication
    if publication is None:
        return
    for chain in filter(study.is_private, study.chains):
        yield f"{chain.id}: it was given private inputs, so its scores are taken on trust"
    for check in _private_checks(evidence):
        yield f"check {check}: its files are private, so it rests on the recorded exit code and score"
    if publication.reviews_withheld:
        yield f"{publication.reviews_withheld} of its reviews show private inputs, and are left out"
    if (call_summary or CallSummary.of(evidence)).has_withheld_home:
        for number, journal in enumerate(evidence.reviews(), 1):
            opened = next((event for event in journal.events if isinstance(event, Opened)), None)
            if opened and opened.read_terms(evidence.objects).rules:
                yield f"review {number}: its rules read the withheld HOME, so its flags are taken on trust"


def _private_checks(evidence: Evidence) -> list[str]:
    study = evidence.study
    tasks = (task for _, task in study.manifest.every_task()) if study.withheld else ()
    return [f"{c.id} of {task.id}" for task in tasks for c in task.checks if WITHHELD in study.hidden(c)]


def _verify(evidence: Evidence, call_summary: CallSummary) -> Ability:
    if evidence.bundle is None:
        return Ability(possible="no", reasons=("the run is still open",))
    if reasons := tuple(gaps(evidence, call_summary)):
        return Ability(possible="in part", reasons=reasons)
    return Ability(possible="yes", reasons=("every score follows from evidence that the bundle holds",))


def _replay(evidence: Evidence, call_summary: CallSummary) -> Ability:
    study, broken = evidence.study, call_summary.interrupted
    private = [chain.id for chain in study.chains if study.is_private(chain)]
    reasons = [f"{chain} was given private inputs" for chain in private]
    reasons += [f"check {check} has private files" for check in _private_checks(evidence)]
    reasons += [f"call {call} was interrupted" for call in broken]
    if count := call_summary.withheld_downloads:
        reasons.append(f"{count:,} of its downloads are withheld")
    if len(private) == len(study.chains) or len(broken) == call_summary.ended:
        return Ability(possible="no", reasons=tuple(reasons) or ("no call has ended",))
    if reasons:
        return Ability(possible="in part", reasons=tuple(reasons))
    masked = ("masked text is not compared",) if evidence.publication else ()
    return Ability(possible="yes", reasons=("it needs a container engine, and no key", *masked))


def _rerun(evidence: Evidence) -> Ability:
    study = evidence.study
    if study.withheld.intersection(study.commitments):
        reasons = (f"{path} is private, and withheld" for path in sorted(study.manifest.private))
        return Ability(possible="no", reasons=tuple(reasons))
    return Ability(possible="yes", reasons=("it holds every frozen input; a live model needs your own key",))
