"""Where each chain of a run stands, and what continuing it would do."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sealrun.analysis.stopping import looks_from, stops_at
from sealrun.base.records import Record, now
from sealrun.evidence.journals.entries import Call, Intent
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.chain import ChainState
from sealrun.scoring.costs.allowances import UNITS, spent_by
from sealrun.scoring.document import EpisodeResult
from sealrun.scoring.episode import Step
from sealrun.scoring.results import results
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.limits import Limits
from sealrun.supervisor.calls.scratch import RunFolder, Scratch
from sealrun.supervisor.distributed.claims import expiry


class ChainStatus(NamedTuple):
    """A chain's results so far, its next step, and its call that has no receipt, if any."""

    chain: Chain
    episodes: list[EpisodeResult]
    next_step: Step | None
    open: Intent | None
    # It is copied from an earlier bundle, so it makes no call and costs nothing.
    is_reused: bool = False

    @classmethod
    def of(cls, state: ChainState) -> "ChainStatus":
        return cls(state.chain, [episode.result() for episode in state.episodes], state.next_step, state.open)

    @classmethod
    def read(cls, evidence: Evidence, chain: Chain) -> "ChainStatus":
        return cls.of(ChainState.of(evidence, chain))._replace(is_reused=evidence.is_reused(chain))


def read_statuses(evidence: Evidence) -> list[ChainStatus]:
    """The status of every chain, from the run's journals."""
    return [ChainStatus.read(evidence, chain) for chain in evidence.study.chains]


def due_chains(evidence: Evidence, statuses: Mapping[str, ChainStatus]) -> list[ChainStatus]:
    """The unfinished chains before the next planned look. Empty if all are done, or a look stops the run."""
    study = evidence.study
    if evidence.run.trial is not None:
        return [status for status in statuses.values() if status.next_step is not None]
    episodes = [episode for status in statuses.values() for episode in status.episodes]
    begun = {e.chain for e in episodes if e.calls} | {
        name for name, status in statuses.items() if status.open
    }
    for look in looks_from(study, begun):
        within = (statuses[chain.id] for block in study.blocks[: look.blocks] for chain in block.chains)
        due = [status for status in within if status.next_step is not None]
        if due or look.share == 1 or stops_at(study, look, episodes):
            return due
    return []


def committed(statuses: Sequence[ChainStatus], limits: Limits) -> dict[str, float]:
    """By unit, what these chains have spent, with all that their open calls are allowed."""
    statuses = [status for status in statuses if not status.is_reused]
    amounts = [spent_by(call, limits) for s in statuses for episode in s.episodes for call in episode.calls]
    amounts += [dict(status.open.allowance) for status in statuses if status.open]
    return {unit: sum(amount[unit] or 0 for amount in amounts) for unit in UNITS}


class Action(Record):
    """What resuming the run would do next in one chain, and why."""

    action: Literal["adopt", "start", "give up", "wait", "call", "check", "reuse"]
    call: str
    why: str


class Forecast(Record):
    """What resuming a run would do."""

    run: str
    state: Literal["open", "sealed"]
    scripted: bool
    pending: int
    # The next thing that would be done in each unfinished chain.
    actions: tuple[Action, ...]


def forecast(evidence: Evidence, scratch: Scratch) -> Forecast:
    """Say what resuming the run would do. Changes nothing, and needs no engine."""
    statuses = read_statuses(evidence)
    document, folder = results(evidence), RunFolder(scratch, evidence.run.id, evidence.run_digest)
    is_over = evidence.bundle or not due_chains(evidence, {status.chain.id: status for status in statuses})
    actions = [] if is_over else [_action(evidence, folder, scratch.host, s) for s in statuses]
    pending = sum(episode.status == "pending" for episode in document.everything())
    return Forecast(
        run=document.run,
        state=document.state,
        scripted=document.scripted,
        pending=0 if is_over and not evidence.bundle else pending,
        actions=tuple(
            sorted(filter(None, actions), key=lambda found: found.action in ("call", "check", "reuse"))
        ),
    )


def _action(evidence: Evidence, folder: RunFolder, host: str, status: ChainStatus) -> Action | None:
    step, intent = status.next_step, status.open
    if step is None:
        return None
    if not isinstance(step, Call):
        return Action(action="check", call=step.call, why=f"check {step.check.id} is due")
    if status.is_reused:
        return Action(action="reuse", call=step.id, why="its chain is taken from an earlier run")
    if intent is None:
        return Action(action="call", call=step.id, why="it is next in its chain")
    paths = folder.paths(status.chain.id, step.id)
    if intent.host != host and now() < (end := expiry(intent)):
        return Action(action="wait", call=step.id, why=f"another machine holds it until {end:%F %T} UTC")
    if intent.host != host or not paths.root.exists():
        return Action(action="give up", call=step.id, why="it may have run, and left nothing on this machine")
    if not os.path.exists(paths.started):
        return Action(action="start", call=step.id, why="it was claimed, and never started")
    why = "it has ended" if paths.status.exists() else "it has started, and has no status yet"
    return Action(action="adopt", call=step.id, why=why)
