"""One start of a supervisor: take up the run's chains, work through them, and seal or pause."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple, NoReturn, Protocol

from sealrun.bundled import this_build
from sealrun.errors import NotReadyError
from sealrun.evidence.entries import Abandoned, Paused, Started
from sealrun.evidence.lineage import Start
from sealrun.evidence.reading import Evidence
from sealrun.gateway.client import Gateway
from sealrun.records import now
from sealrun.runtime.sandbox import Sandbox
from sealrun.scoring.document import EpisodeResult, Moment, Results
from sealrun.scoring.lineage import lineage
from sealrun.scoring.results import results, summarise
from sealrun.supervisor.brake import Brake
from sealrun.supervisor.canary import require_working_tools
from sealrun.supervisor.chains import ChainRunner
from sealrun.supervisor.claims import require_expired
from sealrun.supervisor.context import Bench, Context
from sealrun.supervisor.equipment import obtain_tools
from sealrun.supervisor.images import carry_images, require_images
from sealrun.supervisor.ledger import Ledger
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.providers import upstreams
from sealrun.supervisor.scratch import RunFolder
from sealrun.supervisor.sealing import seal
from sealrun.supervisor.signals import on_signals
from sealrun.supervisor.survey import Standing, survey


class Ended(NamedTuple):
    document: Results
    # Why the run is still open.
    pause: str | None


class Watcher(Protocol):
    def began(self, document: Results) -> None: ...

    def finished(self, episode: EpisodeResult) -> None:
        """Called from the chains' threads."""

    def leave(self, ended: Ended) -> NoReturn:
        """End this process now. To the run that is the same as a kill, which costs nothing."""


class Supervisor:
    def __init__(
        self,
        machine: Machine,
        evidence: Evidence,
        watcher: Watcher,
        jobs: int | None,
        with_images: bool = False,
    ) -> None:
        self.with_images = with_images
        self.machine, self.evidence, self.watcher = machine, evidence, watcher
        self.jobs = jobs or evidence.study.manifest.schedule.concurrency
        self.folder = RunFolder(machine.scratch, evidence.run.id, evidence.run_digest)
        self.brake = Brake(evidence.study.manifest.budget)
        self.standings: dict[str, Standing] = {}
        self._lineage: tuple[Moment, ...] = ()

    def supervise(self) -> Ended:
        with self.folder.held():
            return self.carry_on()

    def carry_on(self) -> Ended:
        """For a caller that holds the run's folder."""
        if not self._take_stock():
            return self._as_sealed_by_another()
        if (document := self._document()).abandoned is not None:
            return self._seal(document)
        unfinished = [standing for standing in self.standings.values() if standing.next_step is not None]
        with (
            self._context(may_start=bool(unfinished)) as context,
            on_signals(self._stop, partial(self._leave, context.start)),
        ):
            self.watcher.began(document)
            self._work(context, unfinished)
            return self._end(context.start, self.brake.reason or context.ledger.refusal)

    def abandon(self, reason: str) -> Ended:
        """Store the calls that are open, start nothing, and seal the run as it is."""
        with self.folder.held():
            if not self._take_stock():
                return self._as_sealed_by_another()
            self.brake.pull(reason)
            with self._context(may_start=False) as context:
                self._work(context, [standing for standing in self.standings.values() if standing.open])
            if held := [standing.open.call.id for standing in self.standings.values() if standing.open]:
                raise NotReadyError(f"Call {held[0]} could not be stored. `sealrun resume` says why.")
            context.start.note(Abandoned(at=now(), reason=reason))
            return self._seal(self._document())

    def _take_stock(self) -> bool:
        """False if the run was sealed while we waited for it."""
        if not self.machine.catalog.is_open(self.evidence.run.id):
            return False
        self.standings = {standing.chain.id: standing for standing in survey(self.evidence)}
        for standing in self.standings.values():
            if standing.open and standing.open.host != self.machine.scratch.host:
                require_expired(standing.open)
        return True

    def _as_sealed_by_another(self) -> Ended:
        self.folder.remove()
        return Ended(results(self.machine.catalog.find(self.evidence.run.id)), None)

    @contextmanager
    def _context(self, may_start: bool) -> Iterator[Context]:
        machine, study = self.machine, self.evidence.study
        routes = upstreams(study) if may_start else {}
        if may_start:
            require_images(machine, self.evidence)
            require_working_tools(machine, study)
        images = carry_images(machine, self.evidence) if self.with_images else {}
        tools = obtain_tools(machine, study) if may_start else {}
        with Gateway(self.folder.gateway_log) as gateway:
            if routes:
                gateway.start()
            bench = Bench(
                study=study,
                host=machine.scratch.host,
                folder=self.folder,
                sandbox=Sandbox(machine.engine, machine.settings, study.freeze.image),
                gateway=gateway,
                batch=self.evidence.objects.batch,
                upstream=lambda chain, call: routes.get(chain.arm),
                tools=tools,
            )
            ledger = Ledger(study, self.standings.values(), self.jobs)
            start = Start(
                self.evidence, Started(at=now(), sealrun=this_build(), host=bench.host, images=images)
            )
            yield Context(bench, self.evidence, self.brake, ledger, start, may_start)

    def _work(self, context: Context, unfinished: list[Standing]) -> None:
        def work(standing: Standing) -> None:
            try:
                if (standing.open or not self.brake.reason) and context.ledger.admit(standing.chain.id):
                    self._run_chain(context, standing)
            except (NotReadyError, OSError) as error:
                self.brake.pull(str(error))
            except BaseException:
                self.brake.pull("sealrun failed")
                raise
            finally:
                context.ledger.leave(standing.chain.id)

        # Open calls come first, then the rest of their blocks: later ones may have to wait for those to end.
        order = sorted(unfinished, key=lambda s: (s.open is None, not context.ledger.has_begun(s.chain.id)))
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(work, order))

    def _run_chain(self, context: Context, standing: Standing) -> None:
        runner = ChainRunner(context, standing.chain, self.watcher.finished)
        try:
            runner.run()
        finally:
            self.standings[standing.chain.id] = Standing.of(runner.state)

    def _document(self) -> Results:
        # The store may be out of reach, and the results are still known.
        with suppress(NotReadyError):
            self._lineage = lineage(self.evidence)
        episodes = (episode for standing in self.standings.values() for episode in standing.episodes)
        return summarise(self.evidence, episodes, self._lineage)

    def _end(self, start: Start, reason: str | None) -> Ended:
        if all(standing.next_step is None for standing in self.standings.values()):
            try:
                return self._seal(self._document())
            except (NotReadyError, OSError) as error:
                reason = str(error)
        return self._pause(start, reason or "some episodes are unfinished")

    def _pause(self, start: Start, reason: str) -> Ended:
        # The store may be the very reason for the pause.
        with suppress(NotReadyError):
            start.note(Paused(at=now(), reason=self.machine.without_paths(reason)))
        return Ended(self._document(), reason)

    def _seal(self, document: Results) -> Ended:
        for container in self.machine.engine.containers(self.folder.labels):
            self.machine.engine.remove(container)
        bundle = seal(self.machine.catalog, self.evidence, document)
        self.folder.remove()
        return Ended(document.model_copy(update={"state": "sealed", "bundle": bundle}), None)

    def _stop(self, name: str) -> None:
        self.brake.pull(f"stopped by {name}")
        self.machine.say("Starting nothing new, and letting open calls finish. Do that again to leave now.")

    def _leave(self, start: Start, name: str) -> None:
        reason = f"left at a second signal ({name}); open calls go on, and will be adopted"
        self.standings = {standing.chain.id: standing for standing in survey(self.evidence)}
        self.watcher.leave(self._pause(start, reason))
