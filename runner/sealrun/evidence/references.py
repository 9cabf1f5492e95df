"""The objects that a run's evidence names."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeGuard

from sealrun.base.records import WITHHELD, Digest
from sealrun.evidence.fetches import Fetches
from sealrun.evidence.journals.entries import CheckReceipt, Diagnostic, Event, Intent, Receipt, Started
from sealrun.evidence.journals.review_entries import Answered, Closed, Imported, Opened


class Reference(NamedTuple):
    """An object or a snapshot that the evidence names. `role` describes it in messages."""

    digest: Digest
    role: str
    is_snapshot: bool = False


def references(events: Iterable[Event]) -> Iterator[Reference]:
    """The objects that these journal events name.

    An intent's objects are stored with its receipt, so an open intent names none yet.
    """
    prompt = None
    for event in events:
        blobs: dict[str, Digest | None] = {}
        snapshots: dict[str, Digest | None] = {}
        if isinstance(event, Intent):
            prompt = event.call.prompt
        elif isinstance(event, Started):
            name, blobs = "the run", {f"image {id}": archive for id, archive in event.images.items()}
        elif isinstance(event, Diagnostic):
            name, blobs = "a diagnostic", {"verdict": event.verdict}
        elif isinstance(event, Opened | Answered | Imported | Closed):
            name, blobs = "a review", _of_review(event)
        elif isinstance(event, CheckReceipt):
            name = f"check {event.check} of {event.call}"
            blobs = {"stdout": event.stdout, "stderr": event.stderr, "report": event.report}
            blobs |= {**event.rewards, **_of_fetches(event.fetches)}
            snapshots = {
                "workspace": event.workspace,
                "later workspace": event.left_workspace,
                "later HOME": event.left_home,
            }
        elif isinstance(event, Receipt):
            name = f"call {event.call}"
            blobs = {"prompt": prompt, "stdout": event.stdout, "stderr": event.stderr}
            blobs |= {f"trace {path}": digest for path, digest in event.traces.items()}
            for number, exchange in enumerate(event.exchanges, 1):
                blobs |= {f"request {number}": exchange.request, f"response {number}": exchange.response}
            snapshots = {
                "starting workspace": event.workspace_before,
                "workspace": event.workspace,
                "HOME": event.home,
            }
            blobs |= {"changes outside the workspace": event.outside, **_of_fetches(event.fetches)}
            for service, left in event.services.items():
                own = {"stdout": left.stdout, "stderr": left.stderr, **_of_fetches(left.fetches)}
                blobs |= {f"{role} of service {service}": digest for role, digest in own.items()}
                snapshots[f"state of service {service}"] = left.state
        yield from (
            Reference(digest, f"{role} of {name}") for role, digest in blobs.items() if _is_held(digest)
        )
        yield from (Reference(d, f"{role} of {name}", True) for role, d in snapshots.items() if _is_held(d))


def _is_held(digest: Digest | None) -> TypeGuard[Digest]:
    return digest not in (None, WITHHELD)


def _of_fetches(fetches: Fetches | None) -> dict[str, Digest | None]:
    numbered = enumerate(fetches.requests if fetches else (), 1)
    return {
        f"{side} of fetch {n}": getattr(each, side)
        for n, each in numbered
        for side in ("request", "response")
    }


def _of_review(event: Opened | Answered | Imported | Closed) -> dict[str, Digest | None]:
    if isinstance(event, Opened):
        packets = {f"packet {id}": digest for id, digest in event.packets.items()}
        return {"terms": event.terms, "key": event.key, **packets}
    if isinstance(event, Answered):
        found: dict[str, Digest | None] = {}
        for number, exchange in enumerate(event.attempts, 1):
            who = f"{event.reviewer} on {event.packet}" + f" (attempt {number})" * bool(event.earlier)
            found |= {f"request to {who}": exchange.request, f"reply of {who}": exchange.response}
        return found
    return {"sheet": event.sheet} if isinstance(event, Imported) else {"outcome": event.outcome}
