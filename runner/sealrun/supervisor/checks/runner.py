"""Runs a command check in a container of its own, on a copy of the snapshot."""

import logging

from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Process
from sealrun.evidence.journals.entries import Call, CheckReceipt
from sealrun.runtime.init_files import HOME
from sealrun.runtime.job import Job
from sealrun.scoring.calls.start import given_workspace
from sealrun.scoring.episode import CheckRun
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import checkout
from sealrun.study.manifest.environment.environment import workdir_of
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.collector import store_snapshot
from sealrun.supervisor.calls.dependencies import mounts, shared_in
from sealrun.supervisor.calls.disk import require_room, was_full
from sealrun.supervisor.calls.downloads import listening, open_proxy, proxy_of, store_fetches
from sealrun.supervisor.calls.file_times import home_times, task_times
from sealrun.supervisor.calls.scratch import check_job
from sealrun.supervisor.checks.hidden_files import HiddenFiles, regular_file
from sealrun.supervisor.checks.receipts import check_receipt
from sealrun.supervisor.held.checks import run_in_container

_log = logging.getLogger(__name__)


def run_check(runner: CallRunner, step: CheckRun) -> CheckReceipt:
    """Run one command check of the runner's chain, and record its receipt.

    Raises NotReadyError if the disk is full, so that this cannot pass for a failed check.
    """
    return run_in_container(runner, step) if step.check.is_in_container else _Check(runner, step).run()


def stand_by_for_check(runner: CallRunner, call: Call) -> None:
    """While a call runs, start the container of the first command check that may follow it."""
    task = runner.study.task_of(runner.chain, call.episode)
    first = next((check for check in task.checks_after(call.number) if check.run), None)
    if first and not first.is_in_container and runner.containers.can_stand_by:
        _Check(runner, CheckRun(call.id, first, call.workspace, task)).stand_by()


class _Check:
    """One run of a command check: its job, its folders and its receipt."""

    def __init__(self, runner: CallRunner, step: CheckRun) -> None:
        self._runner, self._step = runner, step
        resources, study = runner.resources, runner.study
        self._key = check_job(step.call, step.check.id)
        self._paths = resources.folder.paths(runner.chain.id, self._key)
        environment, self._network = study.environment(step.task), study.check_network(step.task, step.check)
        self._laid = MemoryObjects(runner.derived)
        own = study.hidden(step.check) if study.freeze.rules.scoring > 1 else []
        assignment = next(each for each in study.assignments(runner.chain) if each.task == step.task)
        given = given_workspace(study, self._laid, assignment) if own else trees.EMPTY
        self._hidden = HiddenFiles(self._laid, own, step.check, given)
        self._job = Job(
            name=resources.folder.container(self._key),
            labels=resources.folder.labels,
            image=study.image(step.task).id,
            argv=step.check.run or (),
            environment=environment,
            env=step.check.env or {},
            proxy=proxy_of(self._network),
            shared=mounts(resources, shared_in(runner.derived, step.workspace, environment)),
            workspace=self._paths.root / "workspace",
            protected=self._hidden.protected,
            account=study.account(step.task),
            home=self._paths.root / "home",
            seconds=step.check.seconds or study.manifest.limits.check_seconds,
            limits=study.manifest.limits_of(step.task),
        )

    def stand_by(self) -> None:
        job, image = self._job, self._runner.resources.sandbox.image_of(self._job)
        is_in_home = workdir_of(job.environment).startswith((f"{HOME}/", f"{job.home_path}/"))
        # A mount inside one of its folders has to come after their files.
        if image and not (job.protected or job.shared or is_in_home or image.volumes):
            self._make_folders()
            self._runner.containers.stand_by(job, self._paths)

    def run(self) -> CheckReceipt:
        runner, step, job, paths = self._runner, self._step, self._job, self._paths
        resources, containers = runner.resources, runner.containers
        # A link in the image can lead one mount into another. That shows only by the folder made for it.
        if containers.has_standby(job.name) and (any(job.workspace.iterdir()) or any(job.home.iterdir())):
            containers.discard_standbys()
            resources.sandbox.reclaim(paths.root, whole=True)
        if not containers.has_standby(job.name):
            self._make_folders()
        self._lay()
        _log.info("Call %s: running the check %s in the container %s", step.call, step.check.id, job.name)
        if job.proxy:
            open_proxy(resources, self._key, self._network, paths, listening(resources, paths, job.seconds))
        if complaint := containers.start(job, paths):
            process = Process(status=None, engine_error=complaint)
        else:
            process = containers.wait(job.name, paths, job.seconds)
            if resources.sandbox.changes_owner(job.environment, job.account):
                resources.sandbox.reclaim(job.workspace, job.home, paths.io)
        if was_full(paths):
            raise NotReadyError(f"the disk filled up during check {step.check.id}. Free some space.")
        receipt = self._store(process)
        runner.record(receipt)
        containers.remove(job.name, paths)
        return receipt

    def _make_folders(self) -> None:
        resources, job, paths = self._runner.resources, self._job, self._paths
        # A check asks no model and changes no chain, so one that a crash cut short is simply run again.
        if paths.root.exists():
            resources.gateway.close(paths.fetches)
            resources.sandbox.discard(job, paths)
        require_room(resources.folder.root)
        paths.create()
        job.workspace.mkdir()
        job.home.mkdir()

    def _lay(self) -> None:
        runner, step, job, laid = self._runner, self._step, self._job, self._laid
        study, owner, junit = runner.study, runner.resources.sandbox.owner, step.check.junit
        require_room(runner.resources.folder.root)
        self._paths.stdin.write_bytes(step.stdin)
        # A report that the actor left must not pass for the command's.
        seen = trees.without(laid, step.workspace, [junit]) if junit else step.workspace
        times = task_times(study, laid, step.task, seen, self._hidden.files, runner.workspace.path)
        checkout(laid, seen, job.workspace, owner, shared=False, times=times)
        checkout(runner.derived, study.prepared_home(step.task), job.home, owner, times=home_times(study))

    def _store(self, process: Process) -> CheckReceipt:
        resources, step, job, paths = self._runner.resources, self._step, self._job, self._paths
        report = regular_file(job.workspace, step.check.junit) if step.check.junit else None
        with resources.batch() as batch:
            store_snapshot(batch, self._runner.derived, step.workspace)
            seen_here = {
                "hidden_changed": self._hidden.count_changed(job.workspace),
                "fetches": store_fetches(resources, batch, self._network, paths),
            }
            receipt = check_receipt(batch, step, job.environment, process, paths, report)
        return receipt.model_copy(update=seen_here)
