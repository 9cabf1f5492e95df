"""One start of a supervisor: take up the run's chains, work through them, and seal or pause."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple, NoReturn, Protocol

from sealrun.base.records import now
from sealrun.base.wording import counted
from sealrun.errors import NotReadyError
from sealrun.evidence.journals.entries import Abandoned, Paused
from sealrun.evidence.journals.start import Start
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.document import EpisodeResult, Moment, Results
from sealrun.scoring.lineage import lineage
from sealrun.scoring.results import results, summarise
from sealrun.supervisor.budget.ledger import Ledger
from sealrun.supervisor.calls.context import RunContext
from sealrun.supervisor.calls.scratch import RunFolder
from sealrun.supervisor.distributed.claims import require_expired
from sealrun.supervisor.distributed.leases import require_no_coordinator
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.running.assigned_blocks import AssignedBlocks
from sealrun.supervisor.running.chain_status import ChainStatus, due_chains, read_statuses
from sealrun.supervisor.running.pause_policy import PausePolicy
from sealrun.supervisor.running.seal import seal
from sealrun.supervisor.running.signals import on_signals
from sealrun.supervisor.running.work_loop import open_resources, record_start, run_chains
from sealrun.supervisor.upkeep.clean import clean_probes

log = logging.getLogger(__name__)
# How many chains get ready before their turn. Each holds a workspace and an idle container.
_MOST_AHEAD = 2


class Ended(NamedTuple):
    """How a supervisor's work on a run ended: the results so far, and the reason if it paused."""

    document: Results
    # Why it stopped early. A shard that has done its part has no such reason, though the run is open.
    pause: str | None


class Display(Protocol):
    """Shows a run as it goes, in a process that is sealrun's to end."""

    def began(self, episodes: Sequence[EpisodeResult]) -> None:
        """Given all the episodes of this run or shard, those that are done included."""

    def finished(self, episode: EpisodeResult) -> None:
        """Called from the chains' threads."""

    def leave(self, ended: Ended) -> NoReturn:
        """End this process now, as a second Ctrl-C asks. To the run that is a kill, which costs nothing."""


class RunOptions(NamedTuple):
    """How a supervisor is to work. None of it changes a score."""

    jobs: int | None = None
    # Without one, each finished episode becomes a message.
    display: Display | None = None
    with_images: bool = False


class Supervisor:
    """Works through the chains of an open run on this machine, and then seals or pauses it."""

    def __init__(self, machine: Machine, evidence: Evidence, options: RunOptions) -> None:
        self.machine, self.evidence, self.options = machine, evidence, options
        self.jobs = options.jobs or evidence.study.manifest.schedule.concurrency
        self.folder = RunFolder(machine.scratch, evidence.run.id, evidence.run_digest)
        self.pause_policy = PausePolicy(evidence.study.manifest.budget)
        self.part = AssignedBlocks.whole(evidence.study)
        self.statuses: dict[str, ChainStatus] = {}
        self._lineage: tuple[Moment, ...] = ()

    def supervise(self) -> Ended:
        """Take the run as far as it goes. Raises `HeldError` if another supervisor has it."""
        with self.folder.held():
            return self.carry_on()

    def carry_on(self) -> Ended:
        """As `supervise`, for a caller that already holds the run's folder."""
        if not self._take_stock():
            return self._as_sealed_by_another()
        if (document := self._document()).abandoned is not None:
            return self._seal(document)
        return self._carry_out(document, self._due())

    def _due(self) -> list[ChainStatus]:
        """The unfinished chains before the next look. There are none if a look has stopped the run."""
        return due_chains(self.evidence, self.statuses)

    def _carry_out(self, document: Results, unfinished: list[ChainStatus]) -> Ended:
        with (
            self._context(may_start=bool(unfinished)) as context,
            on_signals(self._stop, partial(self._leave, context.start)),
        ):
            log.info("Running %d unfinished chains, %d at a time", len(unfinished), self.jobs)
            self._began(document)
            self._work_by_looks(unfinished, partial(self._work, context))
            return self._end(context.start, self.pause_policy.reason or context.ledger.refusal)

    def _work_by_looks(self, due: list[ChainStatus], work: Callable[[list[ChainStatus]], None]) -> None:
        while due:
            work(due)
            if self.pause_policy.reason or any(self.statuses[each.chain.id].next_step for each in due):
                return
            due = self._due()

    def _began(self, document: Results) -> None:
        episodes = [episode for status in self._own() for episode in status.episodes]
        pending = sum(episode.status == "pending" for episode in episodes)
        name = ", ".join(filter(None, (document.run, self.part.name)))
        model = ", with a scripted model" if document.scripted else ""
        self.machine.say(f"Run {name}: {pending:,} of {counted(len(episodes), 'episode')} to do{model}.")
        if self.options.display:
            self.options.display.began(episodes)

    def _finished(self, episode: EpisodeResult) -> None:
        if self.options.display:
            self.options.display.finished(episode)
        else:
            self.machine.say(f"{episode.id} {episode.status}")

    def _own(self) -> list[ChainStatus]:
        return [self.statuses[chain.id] for chain in self.part.chains]

    def abandon(self, reason: str) -> Ended:
        """Store the calls that are open, start nothing, and seal the run as it is."""
        with self.folder.held():
            if not self._take_stock():
                return self._as_sealed_by_another()
            self.pause_policy.pause(reason)
            with self._context(may_start=False) as context:
                self._work(context, [status for status in self.statuses.values() if status.open])
            if held := [status.open.call.id for status in self.statuses.values() if status.open]:
                raise NotReadyError(f"Call {held[0]} could not be stored. `sealrun resume` says why.")
            context.start.note(Abandoned(at=now(), reason=reason))
            return self._seal(self._document())

    def _take_stock(self) -> bool:
        """False if the run was sealed while we waited for it."""
        if not self.machine.catalog.is_open(self.evidence.run.id):
            return False
        self._survey()
        self._require_free()
        return True

    def _survey(self) -> None:
        self.statuses = {status.chain.id: status for status in read_statuses(self.evidence)}

    def _require_free(self) -> None:
        require_no_coordinator(self.evidence.backend, self.evidence.run.id, self.machine.scratch.host)
        for status in self._own():
            if status.open and status.open.host != self.machine.scratch.host:
                require_expired(status.open)

    def _as_sealed_by_another(self) -> Ended:
        self._remove_folder()
        return Ended(results(self.machine.catalog.find(self.evidence.run.id)), None)

    @contextmanager
    def _context(self, may_start: bool) -> Iterator[RunContext]:
        with open_resources(self.machine, self.evidence, may_start) as resources:
            ledger = Ledger(self.evidence.study, self._own(), self.jobs, self.part)
            start = record_start(self.machine, self.evidence, self.part.name, self.options.with_images)
            yield RunContext(resources, self.evidence, self.pause_policy, ledger, start, may_start)

    def _work(self, context: RunContext, unfinished: list[ChainStatus]) -> None:
        ahead = min(self.jobs, _MOST_AHEAD)
        run_chains(context, unfinished, self.jobs, self.statuses, self._finished, ahead=ahead)

    def _document(self, is_ending: bool = False) -> Results:
        # The store may be out of reach, and the results are still known.
        with suppress(NotReadyError):
            self._lineage = lineage(self.evidence)
        episodes = (episode for status in self.statuses.values() for episode in status.episodes)
        return summarise(self.evidence, episodes, self._lineage, is_ending)

    def _end(self, start: Start, reason: str | None) -> Ended:
        if not self._due():
            try:
                return self._seal(self._document(is_ending=True))
            except (NotReadyError, OSError) as error:
                reason = str(error)
        return self._pause(start, reason or "some episodes are unfinished")

    def _pause(self, start: Start, reason: str) -> Ended:
        log.info("Pausing run %s: %s", self.evidence.run.id, reason)
        # The store may be the very reason for the pause.
        with suppress(NotReadyError):
            start.note(Paused(at=now(), reason=self.machine.without_paths(reason)))
        return Ended(self._document(), reason)

    def _remove_folder(self) -> None:
        self.folder.remove()

    def _seal(self, document: Results) -> Ended:
        if look := document.stopped_at_look:
            skipped = sum(episode.status == "skipped" for episode in document.episodes)
            self.machine.say(f"Look {look} ends the run, and spares {counted(skipped, 'episode')}.")
        self.machine.engine.remove_labelled(self.folder.labels)
        clean_probes(self.machine)
        bundle = seal(self.machine.catalog, self.evidence, document)
        self._remove_folder()
        return Ended(document.model_copy(update={"state": "sealed", "bundle": bundle}), None)

    def _stop(self, name: str) -> None:
        self.pause_policy.pause(f"stopped by {name}")
        sooner = (
            "Do that again to leave now" if self.options.display else "Killing this process loses nothing"
        )
        self.machine.say(f"Starting nothing new, and letting open calls finish. {sooner}.")

    def _leave(self, start: Start, name: str) -> None:
        # An exception is no way out: it would close the gateway under the open calls.
        if display := self.options.display:
            reason = f"left at a second signal ({name}); open calls go on, and will be adopted"
            self._survey()
            display.leave(self._pause(start, reason))
