"""The life of one call: intent, container, evidence, receipt, and only then removal."""

import logging
import posixpath
from collections.abc import Callable

from sealrun.actors.registry import adapter_for
from sealrun.base.records import Digest, now
from sealrun.evidence.capture import Allowance, Process
from sealrun.evidence.journals.entries import Call, Event, Intent, Receipt, Recovered
from sealrun.evidence.journals.start import Start
from sealrun.runtime.capture import fence
from sealrun.runtime.job import Job
from sealrun.runtime.paths import CallPaths
from sealrun.scoring.episode import Step
from sealrun.store.objects.interface import ObjectReader, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.environment.environment import Environment, relaxations, workdir_of
from sealrun.study.manifest.limits import Limits
from sealrun.study.manifest.tasks.steps import holds_container
from sealrun.study.manifest.tasks.task import Task
from sealrun.supervisor.calls.collector import Collector, store_snapshot
from sealrun.supervisor.calls.containers import Containers
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.dependencies import shared_in
from sealrun.supervisor.calls.disk import ROOM_TO_GROW, has_room_to_spare, require_room
from sealrun.supervisor.calls.downloads import listening, store_fetches
from sealrun.supervisor.calls.file_times import home_times, task_times
from sealrun.supervisor.calls.folders import Folder
from sealrun.supervisor.calls.jobs import call_job, open_routes, own_folder_variables
from sealrun.supervisor.distributed.claims import require_expired
from sealrun.supervisor.held.containers import HeldContainers, continues, needs_container, reserved_folders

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
        root, owner = resources.folder.chain(chain.id), resources.sandbox.owner
        self.workspace = Folder(root / "workspace", owner)
        self.home = Folder(root / "home", owner)
        self.containers = Containers(resources.sandbox)
        self.held = HeldContainers(resources, chain, derived)
        # For `validate`: whether calls run solutions, and their files with where each is laid for its call.
        self.is_solving = False
        self.brought: list[tuple[Digest, str]] = []

    def stand_by(self, call: Call, chains: int) -> None:
        """Lay the call's folders and start its container, so that `make` has only to release it.

        `chains` are at work, or about to be. It does nothing unless the disk has ample room for them all.
        """
        if self._is_held(call) or not self.containers.can_stand_by:
            return
        if self._has_room_for(call.workspace, chains):
            paths = self._prepare(call)
            self.containers.stand_by(self._job(call, self._limits(call).call_seconds), paths)

    def make(
        self, call: Call, allowance: Allowance, meanwhile: Callable[[], None] = lambda: None
    ) -> tuple[Intent, Receipt]:
        """Record the intent, run the container, store what it left, and record the receipt.

        `meanwhile` is called once the container has started.
        """
        folder = self.resources.folder
        if self.containers.has_standby(folder.container(call.id)):
            require_room(folder.root)
            paths = folder.paths(self.chain.id, call.id)
        else:
            self.containers.discard_standbys()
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
        if (complaint := self._start(intent, paths)) is None:
            meanwhile()
        return intent, self._finish(intent, paths, complaint)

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
            self.held.release()
            self._store(call, lambda batch: self._collector(call).nothing(call))
        elif (not self.held.main.was_ordered(paths) if self._is_held(call) else fence(paths)) and may_start:
            start.note(Recovered(at=now(), call=call.id, action="started"))
            resources.sandbox.remove(resources.folder.container(call.id))
            resources.gateway.close(paths.spool)
            if not self._is_held(call):
                self._reclaim(call, paths)
            self._prepare(call)
            self._finish(intent, paths, self._start(intent, paths))
        else:
            start.note(Recovered(at=now(), call=call.id, action="adopted"))
            self._finish(intent, paths, None)

    def is_in_the_way(self) -> bool:
        """Whether what the chain holds may keep another from starting: its room on the disk, or services."""
        if any(self._holds(each.task) for each in self.study.assignments(self.chain)):
            return True
        # On a large disk that can be told without measuring the workspace.
        most = (self.study.manifest.limits.workspace_mb << 20) + ROOM_TO_GROW
        if has_room_to_spare(self.resources.folder.root, most):
            return False
        return self.workspace.holds is None or not self._has_room_for(self.workspace.holds, 1)

    def _has_room_for(self, workspace: Digest, chains: int) -> bool:
        """For so many such workspaces, each with a check's copy."""
        size = trees.measure(self.derived, workspace, shared=False).bytes
        return has_room_to_spare(self.resources.folder.root, 2 * chains * size + ROOM_TO_GROW)

    def leave(self, due: Step | None = None) -> None:
        """Remove the chain's containers and folders, unless the step that is due needs them."""
        if not needs_container(self.study, self.chain, due):
            self.held.release()
            remove_folder(self.resources.folder.chain(self.chain.id))

    def _prepare(self, call: Call) -> CallPaths:
        paths, task = self.resources.folder.paths(self.chain.id, call.id), self._task(call)
        require_room(self.resources.folder.root)
        # The root stays: as long as it exists, this machine knows whether the call ever started.
        self.resources.gateway.close(paths.fetches)
        remove_folder(paths.io)
        remove_folder(paths.spool)
        paths.create()
        if continues(task, call):
            self.workspace.holds = self.home.holds = None
        else:
            self.held.release()
            self._lay(call, task)
        paths.stdin.write_bytes(self.derived.read(call.prompt))
        return paths

    def _lay(self, call: Call, task: Task) -> None:
        edits = trees.diff_files(self.derived, self.workspace.holds or call.workspace, call.workspace)
        times = task_times(self.study, self.derived, task, call.workspace, {edit.path for edit in edits})
        self.workspace.lay(self.derived, call.workspace, times=times)
        self.home.lay(
            self.derived,
            call.home,
            afresh=call.number == 1 and not self.study.manifest.keeps_home(self.chain.arm),
            times=home_times(self.study),
        )
        files, account = adapter_for(self.study.actors[self.chain.arm]).files, self.study.account(task)
        if account and files.home_folder and own_folder_variables(self.study, self.chain.arm, task):
            self.home.make_folder(files.home_folder)
            for part in (f"{files.home_folder}/{name}" for name in files.home_parts):
                self.home.make_link(part, f"{account.inner_home}/{part}")

    def _start(self, intent: Intent, paths: CallPaths) -> str | None:
        call, seconds = intent.call, self._seconds(intent)
        if self._is_held(call):
            return self._start_held(intent, paths)
        job = self._job(call, seconds)
        if self.study.provider(self.chain.arm) or job.proxy:
            open_routes(self.resources, self.chain, intent, paths, listening(self.resources, paths, seconds))
        _log.info("Call %s: starting the container %s", call.id, job.name)
        return self.containers.start(job, paths)

    def _start_held(self, intent: Intent, paths: CallPaths) -> str | None:
        call, held, seconds = intent.call, self.held, self._seconds(intent)
        task, job = self._task(call), self._job(call, seconds).model_copy(update={"labels": held.labels})
        if not continues(task, call):
            _log.info("Call %s: starting the container %s", call.id, held.main.name)
            if complaint := held.start(task, call, job, self.reserved(task)):
                return complaint
        # Its own number too, for a supervisor that was killed just before it gave the order.
        elif not held.has_run(call.episode, call.number - 1, call.number):
            return None
        held.main.clear(paths)
        held.note_call(call)
        laid = list(self.brought)
        if continues(task, call):
            laid.insert(0, (self.study.step_files(task, call.number - 1), workdir_of(job.environment)))
        around = held.surroundings(task, paths, self.reserved(task))._replace(
            first=tuple(held.before_call(task, call, job)),
            laid=tuple(held.staged(*each) for each in laid if each[0] != trees.EMPTY),
        )
        place = held.listening(task, call.id, paths, seconds)
        open_routes(self.resources, self.chain, intent, held.main.live(paths), place)
        held.order(task, call.id, job, around, place, stops=not task.steps and not task.has_container_checks)
        return None

    def reserved(self, task: Task) -> list[str]:
        """The folders outside the workspace that the task's jobs lay files in, or read them from."""
        solutions = (task.solution, *(step.solution for step in task.steps)) if self.is_solving else ()
        return sorted({*reserved_folders(task), *(posixpath.normpath(s.at) for s in solutions if s and s.at)})

    def _job(self, call: Call, seconds: float) -> Job:
        return call_job(
            self.resources, self.chain, self.derived, call, self.workspace.path, self.home.path, seconds
        )

    def _finish(self, intent: Intent, paths: CallPaths, complaint: str | None) -> Receipt:
        resources, call = self.resources, intent.call
        if self._is_held(call):
            return self._finish_held(intent, paths, complaint)
        name = resources.folder.container(call.id)
        if complaint is None:
            process = self.containers.wait(name, paths, self._seconds(intent))
        else:
            process = Process(status=None, engine_error=complaint)
        resources.gateway.close(paths.spool)
        self._reclaim(call, paths)
        receipt = self._store(call, lambda batch: self._collect(batch, call, paths, process))
        self.containers.remove(name, paths)
        return receipt

    def _finish_held(self, intent: Intent, paths: CallPaths, complaint: str | None) -> Receipt:
        call, held, task = intent.call, self.held, self._task(intent.call)
        ended, services = held.wait(task, call.id, self._seconds(intent))
        process = Process(status=None, engine_error=complaint) if complaint else ended.process
        self.resources.gateway.close(paths.spool)
        if process.status is None:
            self.resources.sandbox.reclaim(self.workspace.path, self.home.path)
        outside = held.changes_outside(self._job(call, 1), self.reserved(task)) if process.status else None

        def collect(batch: ObjectWriter) -> Receipt:
            more = {
                "services": {each.name: each.collect(batch, call.id, ran) for each, ran in services},
                "running": ended.running,
                "outside": None if outside is None else batch.put(outside),
            }
            return self._collect(batch, call, paths, process).model_copy(update=more)

        receipt = self._store(call, collect)
        held.forget(task, call.id)
        return receipt

    def _collect(self, batch: ObjectWriter, call: Call, paths: CallPaths, process: Process) -> Receipt:
        environment = self._environment(call)
        shared = shared_in(self.derived, call.workspace, environment)
        fetches = store_fetches(self.resources, batch, environment.network, paths)
        receipt = self._collector(call).collect(batch, call, paths, process, shared)
        return receipt.model_copy(update={"fetches": fetches})

    def _collector(self, call: Call) -> Collector:
        adapter, has_gateway = (
            adapter_for(self.study.actors[self.chain.arm]),
            self.study.provider(self.chain.arm),
        )
        return Collector(adapter, self._limits(call), self.workspace, self.home, has_gateway is not None)

    def _is_held(self, call: Call) -> bool:
        return self._holds(self._task(call))

    def _holds(self, task: Task) -> bool:
        return holds_container(task, self.study.environment(task))

    def _limits(self, call: Call) -> Limits:
        return self.study.manifest.limits_of(self._task(call), call.number)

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
        return intent.allowance.seconds or self._limits(intent.call).call_seconds
