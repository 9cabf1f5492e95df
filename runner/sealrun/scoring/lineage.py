"""The history of a run: each start, pause and recovery."""

from collections.abc import Iterator

from sealrun.errors import EvidenceError
from sealrun.evidence.journals.entries import Abandoned, Diagnostic, Event, Paused, Recovered, Started
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.document import Moment


def lineage(evidence: Evidence) -> tuple[Moment, ...]:
    """Every start, recovery and pause of the run, in order. Raises EvidenceError for a misplaced entry."""
    journals = enumerate(evidence.starts(), 1)
    return tuple(moment for number, journal in journals for moment in _moments(number, journal.events))


def _place(started: Started) -> str:
    return f"on host {started.host}" + (f", as {started.part}" if started.part else "")


def _moments(start: int, events: list[Event]) -> Iterator[Moment]:
    first = events[0] if events else None
    if not isinstance(first, Started | Diagnostic):
        raise EvidenceError(f"lineage: start {start} does not begin with a record of who started it.")
    for event in events:
        if event is first:
            detail = _place(first) if isinstance(first, Started) else f"verdict {first.verdict}"
        elif isinstance(event, Recovered):
            detail = f"{event.action} {event.call}"
        elif isinstance(event, Paused | Abandoned):
            detail = event.reason
        else:
            raise EvidenceError(f"lineage: start {start} has an entry ({event.kind}) that is out of place.")
        build = first.sealrun
        yield Moment(
            start=start,
            kind=event.kind,
            at=event.at,
            version=build.version,
            source=build.source,
            detail=detail,
        )
