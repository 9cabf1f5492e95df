"""Runs a command check in the container that the actor left.

Such a check may change what it meets, so it is run only once. After a kill it is adopted, as a call is.
"""

import posixpath
from contextlib import suppress

from sealrun.base.records import Digest
from sealrun.evidence.capture import Doubt, Reached
from sealrun.evidence.fetches import Fetches
from sealrun.evidence.journals.entries import CheckReceipt
from sealrun.runtime.held import Ended
from sealrun.runtime.job import Job
from sealrun.runtime.paths import CallPaths
from sealrun.scoring.checks.rewards import REWARD_FILES
from sealrun.scoring.episode import CheckRun
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.from_folder import TooLargeError
from sealrun.study.manifest.environment.environment import workdir_of
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.collector import store_snapshot
from sealrun.supervisor.calls.dependencies import mounts, shared_in
from sealrun.supervisor.calls.disk import require_room, was_full
from sealrun.supervisor.calls.downloads import open_proxy, proxy_of, store_fetches
from sealrun.supervisor.calls.scratch import check_job
from sealrun.supervisor.checks.hidden_files import HiddenFiles, regular_file
from sealrun.supervisor.checks.receipts import check_receipt

# The programs with which a check can end itself, and those with which it can lose the barrier's group.
_KILLERS = ("kill", "pkill", "killall")
_USER_CHANGERS = ("su", "sudo", "runuser", "setpriv", "gosu")


def run_in_container(runner: CallRunner, step: CheckRun) -> CheckReceipt:
    """Run or adopt the check, and record its receipt. If the container is gone, that has no status."""
    return _ContainerCheck(runner, step).run()


def can_run(runner: CallRunner, step: CheckRun) -> bool:
    """Whether the container of the check's call is still there."""
    episode, _, number = step.call.rpartition("/")
    return runner.held.has_run(episode, int(number.partition(".")[0]))


class _ContainerCheck:
    def __init__(self, runner: CallRunner, step: CheckRun) -> None:
        self.runner, self.step, self.check, self.task = runner, step, step.check, step.task
        self.resources, self.study, self.held = runner.resources, runner.study, runner.held
        self.name = check_job(step.call, step.check.id)
        self.paths: CallPaths = self.resources.folder.paths(runner.chain.id, self.name)
        self.environment = self.study.environment(step.task)
        self.network = self.study.check_network(step.task, step.check)
        self.seconds = step.check.seconds or self.study.manifest.limits.check_seconds
        self.target = posixpath.normpath(step.check.at or workdir_of(self.environment))
        self.rewards = step.check.rewards and posixpath.normpath(step.check.rewards)
        self.hidden = HiddenFiles(runner.derived, self.study.hidden(self.check), self.check, trees.EMPTY)

    def run(self) -> CheckReceipt:
        runner, held, paths, step = self.runner, self.held, self.paths, self.step
        require_room(self.resources.folder.root)
        paths.create()
        runner.workspace.holds = runner.home.holds = None
        if not held.main.was_ordered(paths) and can_run(runner, step):
            self._order()
        ended, services = held.wait(self.task, self.name, self.seconds)
        process = ended.process
        if ended.status is None:
            self.resources.sandbox.reclaim(runner.workspace.path, runner.home.path)
        elif was_full(paths):
            process = Ended(status=None, engine_error="the disk filled up").process
        elif any(ran.status is None for _, ran in services):
            process = Ended(status=None, engine_error="the container of a service is gone").process
        reached, doubt = self._suspicions(ended)
        report = regular_file(paths.io, "report")
        with self.resources.batch() as batch:
            store_snapshot(batch, runner.derived, step.workspace)
            own = store_fetches(self.resources, batch, self.network, paths)
            workspace, home = self._left(batch) if process.status else (None, None)
            seen_here = {
                "hidden_changed": self._count_changed(ended),
                "fetches": _joined([own, *(each.fetches(batch, self.name) for each, _ in services)]),
                "rewards": {name: batch.put_file(paths.file(name)) for name in self._rewards(ended)},
                "forged": ended.forged,
                "reached": reached,
                "doubt": doubt,
                "shut_out": ended.shut_out,
                "programs_changed": self.hidden.count_named(ended.replaced),
                "left_workspace": workspace,
                "left_home": home,
            }
            receipt = check_receipt(batch, step, self.environment, process, paths, report)
        receipt = receipt.model_copy(update=seen_here)
        runner.record(receipt)
        held.forget(self.task, self.name)
        return receipt

    def _order(self) -> None:
        runner, held, paths, check = self.runner, self.held, self.paths, self.check
        job = Job(
            image=self.study.image(self.task).id,
            argv=check.run or (),
            environment=self.environment,
            env=check.env or {},
            workspace=runner.workspace.path,
            shared=mounts(self.resources, shared_in(runner.derived, self.step.workspace, self.environment)),
            account=self.study.account(self.task),
            home=runner.home.path,
            proxy=proxy_of(self.network),
            seconds=self.seconds,
            limits=self.study.manifest.limits_of(self.task),
        )
        paths.stdin.write_bytes(self.step.stdin)
        self.resources.gateway.close(paths.fetches)
        held.main.clear(paths)
        results = {name: f"{self.rewards}/{name}" for name in REWARD_FILES if self.rewards}
        around = held.surroundings(self.task, paths, runner.reserved(self.task))._replace(
            laid=tuple(held.staged(files, self.target) for files in self.study.hidden(check)),
            results={"report": f"{workdir_of(self.environment)}/{check.junit}"} if check.junit else results,
            shut=self._shut(),
            is_check=True,
            as_root=check.root,
        )
        place = held.listening(self.task, self.name, paths, self.seconds)
        open_proxy(self.resources, self.name, self.network, held.main.live(paths), place)
        held.order(self.task, self.name, job, around, place, stops=False)

    def _shut(self) -> tuple[str, ...]:
        """The folders to keep the actor's processes out of. A result that lies elsewhere is watched."""
        check = self.check
        if not check.readable:
            return tuple(folder for folder in (check.at and self.target, self.rewards) if folder)
        is_needed_open = check.root and self.hidden.count_named(_USER_CHANGERS)
        return (self.rewards,) if self.rewards and not is_needed_open else ()

    def _suspicions(self, ended: Ended) -> tuple[Reached | None, Doubt | None]:
        if ended.killed and not ended.reached:
            if ended.out_of_memory or self.hidden.count_named(_KILLERS):
                return None, ended.doubt or "check_aborted"
            return "check", ended.doubt
        return ended.reached, "writer_unknown" if self._has_stray_reward(ended) else ended.doubt

    def _count_changed(self, ended: Ended) -> int:
        changed = {posixpath.relpath(path, self.target): is_there for path, is_there in ended.changed.items()}
        return self.hidden.count_among(changed, ended.added if ended.met_running else ())

    def _rewards(self, ended: Ended) -> list[str]:
        names = [name for name in REWARD_FILES if self.paths.file(name).exists()]
        return names[1:] if self._has_stray_reward(ended) else names

    def _has_stray_reward(self, ended: Ended) -> bool:
        """The first file wins, so a process that is left could write it while the check writes the other."""
        could_write = ended.met_running and not (ended.shut_out and self.rewards in self._shut())
        has_both = all(self.paths.file(name).exists() for name in REWARD_FILES)
        return could_write and has_both and not self.hidden.mention(REWARD_FILES[0])

    def _left(self, batch: ObjectWriter) -> tuple[Digest | None, Digest | None]:
        """The workspace and HOME that a further step starts from. Past the limits, that step fails."""
        runner, limits = self.runner, self.study.manifest.limits
        if self.check in self.task.checks_after(len(self.task.steps)):
            return None, None
        with suppress(TooLargeError):
            shared = shared_in(runner.derived, self.step.workspace, self.environment)
            return runner.workspace.take(batch, limits, shared), runner.home.take(batch, limits)
        return None, None


def _joined(parts: list[Fetches | None]) -> Fetches | None:
    """A check relies on what its services fetch for it too."""
    if not (given := [each for each in parts if each is not None]):
        return None
    requests = tuple(request for each in given for request in each.requests)
    return Fetches(requests=requests, is_cut_short=any(each.is_cut_short for each in given))
