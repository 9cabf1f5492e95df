"""Lays a call's recorded exchanges out as files for the gateway, which cannot read a store."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from sealrun.actors.registry import adapter_for
from sealrun.base.records import Digest, hex_of
from sealrun.evidence.capture import Exchange, ExchangeHead
from sealrun.evidence.run_evidence import Evidence
from sealrun.gateway.routes import Recorded
from sealrun.gateway.spool import Spooled
from sealrun.scoring.calls.finished_call import FinishedCall
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.wire.exchange import conversation_of, read_request
from sealrun.wire.redaction.exchanges import Masking
from sealrun.wire.traffic_rules import TrafficRules


def lay_out(
    objects: ObjectReader, call: FinishedCall, folder: Path, rules: TrafficRules, masking: Masking | None
) -> Recorded:
    """Write a call's exchanges to the folder, and return the provider that serves them."""

    def written(digest: Digest) -> Path:
        path = folder / hex_of(digest)
        path.write_bytes(objects.read(digest))
        return path

    remove_folder(folder)
    folder.mkdir(parents=True)
    # What the gateway refused it will refuse again, by the same rules.
    exchanges = [exchange for exchange, _ in call.traffic.forwarded]
    laid = tuple(
        Spooled(
            head=ExchangeHead(**exchange.model_dump(include=set(ExchangeHead.model_fields))),
            request=written(exchange.request),
            response=written(exchange.response),
        )
        for exchange in exchanges
    )
    status = call.receipt.process.status
    timed_out = status is not None and status.stopped == "deadline"
    paced = timed_out or _overlap(exchanges) or _has_sub_agents(laid, rules)
    return Recorded(exchanges=laid, masking=masking, paced=paced)


def masking_of(evidence: Evidence, arm: str) -> Masking | None:
    """How a published bundle's exchanges were masked, so that live requests can be matched with them."""
    if evidence.publication is None:
        return None
    vendor = adapter_for(evidence.study.actors[arm]).streams == "events"
    return Masking(spared=evidence.publication.spared, vendor=vendor, version=evidence.publication.redaction)


def _overlap(exchanges: Sequence[Exchange]) -> bool:
    return any((b.started - a.started).total_seconds() < (a.seconds or 0) for a, b in pairwise(exchanges))


def _has_sub_agents(exchanges: Sequence[Spooled], rules: TrafficRules) -> bool:
    requests = ((each.head, read_request(each.head, each.request.read_bytes())) for each in exchanges)
    return len({conversation_of(head, request, rules) for head, request in requests if request}) > 1
