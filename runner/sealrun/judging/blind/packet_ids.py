"""Gives packets ids, and an order, that reveal nothing to anyone who lacks the review's key."""

import hmac
from typing import NamedTuple

from sealrun.evidence.journals.review_entries import Terms
from sealrun.evidence.run_evidence import Evidence
from sealrun.judging.blind.packets import make_packets
from sealrun.judging.records import Packet, Packets


class PacketIndex(NamedTuple):
    """A review's packets by rubric and by id, and the episode that each id stands for."""

    by_rubric: dict[str, Packets]
    # Both by id, sorted, which shuffles them.
    packets: dict[str, Packet]
    episodes: dict[str, str]


def index_packets(judged: Evidence, terms: Terms, key: bytes) -> PacketIndex:
    """Make every rubric's packets, and derive their ids from the review's secret key."""
    rubrics = terms.panel.rubrics.items()
    blind, version = terms.kind == "review", terms.versions.blinding
    built = {name: make_packets(judged, name, rubric, blind, version) for name, rubric in rubrics}
    found = sorted(
        ("p" + hmac.new(key, f"{name} {episode}".encode(), "sha256").hexdigest()[:12], episode, name)
        for name, packets in built.items()
        for episode in packets.by_episode
    )
    packets = {id: built[name].by_episode[episode] for id, episode, name in found}
    return PacketIndex(built, packets, {id: episode for id, episode, _ in found})
