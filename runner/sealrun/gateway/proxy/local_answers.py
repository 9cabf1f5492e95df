"""Requests that ask nothing of a model. The gateway answers them itself, so they are not exchanges."""

from sealrun.base.json_values import dump
from sealrun.evidence.capture import ExchangeHead
from sealrun.wire.exchange import request_json
from sealrun.wire.formats import format_of, formats
from sealrun.wire.traffic_rules import TrafficRules


def local_answer(head: ExchangeHead, body: bytes, rules: TrafficRules) -> bytes | None:
    """The JSON to send back, or None if this is any other request."""
    path = head.path.partition("?")[0]
    if head.method in ("HEAD", "GET") and path in rules.probe_paths:
        return b"{}"
    if head.method != "POST" or format_of(path) or (document := request_json(head, body)) is None:
        return None
    answers = (each.local_answer(path, document) for each in formats().values())
    return next(map(dump, filter(None, answers)), None)
