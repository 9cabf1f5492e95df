"""Scores every chain again from its journal, on all cores if there are many."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from sealrun.base.cores import on_cores
from sealrun.base.records import Digest
from sealrun.evidence.references import references
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.chain import ChainState
from sealrun.scoring.document import EpisodeResult
from sealrun.study.frozen.schedule import Chain
from sealrun.verify.abilities import CallSummary
from sealrun.verify.contradictions.check import ContradictionCheck, Seen
from sealrun.verify.findings import Findings
from sealrun.verify.objects import ObjectCheck
from sealrun.verify.traffic import Sightings, TrafficCheck

# Fewer chains are done before other processes could be started.
_FEWEST_TO_SHARE = 48


@dataclass
class Followed:
    """What following some chains gave, with all that has to be compared with the other chains."""

    findings: Findings = field(default_factory=Findings)
    episodes: list[EpisodeResult] = field(default_factory=list)
    # The ids of the episodes that could not be computed again.
    unreadable: set[str] = field(default_factory=set)
    calls: CallSummary = field(default_factory=CallSummary)
    objects: list[Digest] = field(default_factory=list)
    # The chain of each journal entry.
    owners: dict[Digest, str] = field(default_factory=dict)
    traffic: Sightings = field(default_factory=dict)
    seen: Seen = field(default_factory=Seen)

    def add(self, later: "Followed") -> bool:
        """Take in the chains that come next. False if they have a problem, or share what is one chain's."""
        pairs = (self.owners, later.owners), (self.traffic, later.traffic)
        if later.findings.problems or not all(ours.keys().isdisjoint(theirs) for ours, theirs in pairs):
            return False
        self.findings.add(later.findings)
        self.episodes += later.episodes
        self.unreadable |= later.unreadable
        self.calls.add(later.calls)
        self.objects += later.objects
        self.owners |= later.owners
        self.traffic |= later.traffic
        self.seen.add(later.seen)
        return True


@contextmanager
def following(evidence: Evidence, objects: ObjectCheck) -> Iterator[Callable[[], Followed]]:
    """Begin to follow the chains. The block is given a function that finishes that.

    If other processes find anything wrong, all is followed again in this one. So the verdict, and the order
    of its problems, never depend on the number of cores.
    """
    chains, follow = evidence.study.chains, partial(_follow, evidence, objects)
    is_shared = len(chains) >= _FEWEST_TO_SHARE and evidence.backend.survives_fork

    def finish() -> Followed:
        whole, parts = Followed(), wait()
        if not (parts and all(map(whole.add, parts)) and evidence.claim(whole.owners)):
            whole = follow(chains)
        objects.checked.update(whole.objects)
        ContradictionCheck(evidence, whole.findings, whole.seen).finish()
        return whole

    with on_cores(follow, chains if is_shared else ()) as wait:
        yield finish


def _follow(evidence: Evidence, objects: ObjectCheck, chains: Sequence[Chain]) -> Followed:
    study, found = evidence.study, Followed()
    findings = found.findings
    traffic = TrafficCheck(study, findings, found.traffic)
    contradictions = ContradictionCheck(evidence, findings, found.seen)
    for chain in chains:
        if not (is_private := study.is_private(chain)):
            found.unreadable.update(assignment.id for assignment in study.assignments(chain))
        with findings.about(chain.id):
            journal = evidence.journal(chain)
            events = journal.events
            found.owners |= dict.fromkeys((line.digest for line in journal.lines), chain.id)
            found.calls.count(events)
            if not is_private:
                for reference in references(events):
                    found.objects += objects.check(reference, findings)
                state = ChainState(study, chain, events)
                found.episodes.extend(episode.result() for episode in state.episodes)
                traffic.check(state)
            contradictions.chain(chain, journal)
    found.unreadable -= {episode.id for episode in found.episodes}
    return found
