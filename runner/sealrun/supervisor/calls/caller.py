"""The life of one call: intent, container, evidence, receipt, and only then removal."""

import logging
from collections.abc import Callable

from sealrun.actors.registry import adapter_for, adapters_behind
from sealrun.base.records import now
from sealrun.evidence.capture import Allowance, Process
from sealrun.evidence.journals.entries import Call, Event, Intent, Receipt, Recovered
from sealrun.evidence.journals.start import Start
from sealrun.gateway.routes import Recorded, Route
from sealrun.runtime.capture import fence
from sealrun.runtime.paths import CallPaths
from sealrun.runtime.sandbox import Job
from sealrun.store.objects.interface import ObjectReader, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.environment import Environment, relaxations
from sealrun.study.manifest.tasks import Task
from sealrun.supervisor.calls.collector import Collector, store_snapshot
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.dependencies import mounts, shared_in
from sealrun.supervisor.calls.disk import require_room
from sealrun.supervisor.calls.file_times import home_times, task_times
from sealrun.supervisor.calls.folders import Folder
from sealrun.supervisor.distributed.claims import require_expired

_log = logging.getLogger(__name__)


class CallRunner:
    """Makes the calls of one chain, in its workspace and HOME.

    `derived` has the snapshots and prompts that calls start from. `record` gets each journal entry as soon as
    it is due.
    """

    def __init__(
        self,
        resources: CallResources,
        chain: Chain,
        derived: ObjectReader,
        record: Callable[[Event], None] = lambda event: None,
    ) -> None:
        self.resources, self.chain = resources, chain
        self.derived, self.record = derived, record
        self.study = resources.study
        self.limits = self.study.manifest.limits
        root, owner = resources.folder.chain(chain.id), resources.sandbox.owner
        self.workspace = Folder(root / "workspace", owner)
        self.home = Folder(root / "home", owner)
        self.collector = Collector(
            adapter_for(self.study.actors[chain.arm]),
            self.limits,
            self.workspace,
            self.home,
            has_gateway=self.study.provider(chain.arm) is not None,
        )

    def make(self, call: Call, allowance: Allowance) -> tuple[Intent, Receipt]:
        """Record the intent, run the container, store what it left, and record the receipt."""
        paths = self._prepare(call)
        intent = Intent(
            at=now(),
            call=call,
            host=self.resources.host,
            allowance=allowance,
            retry_seconds=self.study.retry_seconds(self.chain.arm),
        )
        self.record(intent)
        _log.info("Call %s: recorded its intent", call.id)
        return intent, self._finish(intent, paths, self._start(intent, paths))

    def recover(self, intent: Intent, start: Start, may_start: bool) -> None:
        """Finish a call that an earlier supervisor claimed: start it if it never started, else adopt it."""
        call, resources = intent.call, self.resources
        paths = resources.folder.paths(self.chain.id, call.id)
        _log.info("Call %s: recovering it from an earlier supervisor", call.id)
        if intent.host != resources.host:
            require_expired(intent)
        if intent.host != resources.host or not paths.root.exists():
            start.note(Recovered(at=now(), call=call.id, action="gave up"))
            resources.sandbox.remove(resources.folder.container(call.id))
            self._store(call, lambda batch: self.collector.nothing(call))
        elif fence(paths) and may_start:
            start.note(Recovered(at=now(), call=call.id, action="started"))
            resources.sandbox.remove(resources.folder.container(call.id))
            resources.gateway.close(paths.spool)
            self._reclaim(call, paths)
            self._prepare(call)
            self._finish(intent, paths, self._start(intent, paths))
        else:
            start.note(Recovered(at=now(), call=call.id, action="adopted"))
            self._finish(intent, paths, None)

    def _prepare(self, call: Call) -> CallPaths:
        paths = self.resources.folder.paths(self.chain.id, call.id)
        require_room(self.resources.folder.root)
        # The root stays: as long as it exists, this machine knows whether the call ever started.
        remove_folder(paths.io)
        remove_folder(paths.spool)
        paths.create()
        edits = trees.diff_files(self.derived, self.workspace.holds or call.workspace, call.workspace)
        newest = {edit.path for edit in edits}
        times = task_times(self.study, self.derived, self._task(call), call.workspace, newest)
        self.workspace.lay(self.derived, call.workspace, times=times)
        self.home.lay(
            self.derived,
            call.home,
            afresh=call.number == 1 and not self.study.manifest.keeps_home(self.chain.arm),
            times=home_times(self.study),
        )
        paths.stdin.write_bytes(self.derived.read(call.prompt))
        return paths

    def _start(self, intent: Intent, paths: CallPaths) -> str | None:
        resources, call, launch = self.resources, intent.call, self.study.freeze.launches[self.chain.arm]
        task = self._task(call)
        environment = self.study.environment(task)
        shared = mounts(resources, shared_in(self.derived, call.workspace, environment))
        actor = self.study.actors[self.chain.arm]
        as_root = dict(pair for adapter in adapters_behind(actor.cli) for pair in adapter.root_env.items())
        # The task's own variables win over those that a CLI needs as root.
        env = (as_root if environment.root else {}) | (environment.env or {})
        if upstream := resources.upstream(self.chain, call):
            route = Route(
                provider=upstream,
                cli=actor.cli,
                model=actor.model,
                other_models=actor.other_models or (),
                allowance=intent.allowance,
                prices=self.study.prices(self.chain.arm),
                meters_faults=self.study.freeze.rules.scoring == 1,
                # A replay holds only the attempts that the actor saw.
                retry_seconds=0 if isinstance(upstream, Recorded) else intent.retry_seconds,
                extension_files=(paths.extension, paths.init_extension),
                web_search=bool(actor.web_search),
                transport=resources.sandbox.require_ready().transport,
                address=paths.gateway,
                spool=paths.spool,
                started_file=paths.started,
                status_file=paths.status,
                seconds=self._seconds(intent),
            )
            resources.gateway.open(route)
        job = Job(
            name=resources.folder.container(call.id),
            labels=resources.folder.labels,
            image=self.study.image(task).id,
            argv=launch.command(call.conversation),
            env={**env, **launch.env, "SEALRUN_CALL": str(call.number)},
            environment=environment,
            workspace=self.workspace.path,
            shared=shared,
            account=self.study.account(task),
            home=self.home.path,
            tool=resources.tools.get(self.chain.arm),
            gateway=upstream is not None,
            seconds=self._seconds(intent),
            limits=self.limits,
            final_events=launch.final_events,
            linger_seconds=launch.linger_seconds,
            watches_size=self.study.freeze.rules.scoring > 1,
        )
        _log.info("Call %s: starting the container %s", call.id, job.name)
        return resources.sandbox.start(job, paths)

    def _finish(self, intent: Intent, paths: CallPaths, complaint: str | None) -> Receipt:
        resources, call = self.resources, intent.call
        name = resources.folder.container(call.id)
        if complaint is None:
            process = resources.sandbox.wait(name, paths, self._seconds(intent))
        else:
            process = Process(status=None, engine_error=complaint)
        resources.gateway.close(paths.spool)
        self._reclaim(call, paths)
        shared = shared_in(self.derived, call.workspace, self._environment(call))
        receipt = self._store(call, lambda batch: self.collector.collect(batch, call, paths, process, shared))
        resources.sandbox.remove(name)
        remove_folder(paths.root)
        return receipt

    def _store(self, call: Call, collect: Callable[[ObjectWriter], Receipt]) -> Receipt:
        with self.resources.batch() as batch:
            batch.put(self.derived.read(call.prompt))
            store_snapshot(batch, self.derived, call.workspace)
            store_snapshot(batch, self.derived, call.home)
            receipt = collect(batch).model_copy(update={"relaxed": relaxations(self._environment(call))})
        self.record(receipt)
        _log.info("Call %s: recorded its receipt (model exchanges: %d)", call.id, len(receipt.exchanges))
        return receipt

    def _task(self, call: Call) -> Task:
        return self.study.task_of(self.chain, call.episode)

    def _environment(self, call: Call) -> Environment:
        return self.study.environment(self._task(call))

    def _reclaim(self, call: Call, paths: CallPaths) -> None:
        if self.resources.sandbox.changes_owner(
            self._environment(call), self.study.account(self._task(call))
        ):
            self.resources.sandbox.reclaim(self.workspace.path, self.home.path, paths.io)

    def _seconds(self, intent: Intent) -> float:
        return intent.allowance.seconds or self.limits.call_seconds
