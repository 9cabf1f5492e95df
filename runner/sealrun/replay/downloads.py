"""What a replay needs of the recorded fetches, and how its own differ from them."""

from collections.abc import Iterable, Iterator

from sealrun.base.records import WITHHELD
from sealrun.base.wording import first_few
from sealrun.evidence.fetches import Fetch, Fetches
from sealrun.evidence.journals.entries import CheckReceipt, Event, Receipt
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.supervisor.calls.scratch import check_job, service_job


def recorded_fetches(study: FrozenStudy, events: Iterable[Event]) -> dict[str, Fetches | None]:
    """By the name of each job. A check's record has those of its services too."""
    services = {name for environment, _ in study.environments() for name in environment.services or ()}
    found: dict[str, Fetches | None] = {}
    for event in events:
        if isinstance(event, Receipt):
            found[event.call] = event.fetches
            found |= {service_job(event.call, name): each.fetches for name, each in event.services.items()}
        elif isinstance(event, CheckReceipt) and event.fetches:
            job = check_job(event.call, event.check)
            found |= dict.fromkeys([job, *(service_job(job, name) for name in services)], event.fetches)
    return found


def lacks_downloads(receipt: Receipt | CheckReceipt) -> bool:
    """Whether a publication has withheld something that it fetched."""
    return any(each.response == WITHHELD for each in _every_fetch(receipt))


def unrecorded(receipt: Receipt | CheckReceipt) -> str | None:
    """What a replayed job asked for that the record lacks, in words."""
    urls = list(dict.fromkeys(each.url for each in _every_fetch(receipt) if each.ending == "unrecorded"))
    return f"it now asks for {first_few(urls, 3)}, which the record does not have" if urls else None


def _every_fetch(receipt: Receipt | CheckReceipt) -> Iterator[Fetch]:
    return (each for _, fetches in receipt.proxies() for each in fetches.requests)
