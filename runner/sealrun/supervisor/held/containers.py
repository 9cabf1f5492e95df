"""A chain's held container and its services, from a call's start to its last check or step."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from sealrun.base.records import Digest
from sealrun.evidence.journals.entries import Call
from sealrun.gateway.routes import Listening
from sealrun.runtime.held import Ended, HeldContainer, Surroundings, User
from sealrun.runtime.init_files import HOME
from sealrun.runtime.job import Job
from sealrun.runtime.paths import CallPaths
from sealrun.scoring.episode import Step
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import checkout, remove_folder
from sealrun.study.actor_kinds import TOOL_FOLDER
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.environment.environment import OF_IMAGE, READY_SECONDS, workdir_of
from sealrun.study.manifest.tasks.task import Task
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.downloads import listening
from sealrun.supervisor.calls.scratch import RunFolder
from sealrun.supervisor.held.services import ServiceRunner

HELD_FOLDER = "held"
_LABEL = "sealrun.held"
_MOST_CHANGES = 100_000
# What Harbor, too, gives an ENTRYPOINT as its command.
_IDLE = ("sh", "-c", "sleep infinity")


class Finished(NamedTuple):
    """How a job ended, and how each service ran during it."""

    job: Ended
    services: list[tuple[ServiceRunner, Ended]]


def held_labels(folder: RunFolder, chain: str) -> dict[str, str]:
    return folder.labels | {_LABEL: folder.chain(chain).name}


class HeldContainers:
    """A chain has one held container at a time. Its state is on disk, so a later supervisor finds it."""

    def __init__(self, resources: CallResources, chain: Chain, objects: ObjectReader) -> None:
        self._resources, self._chain, self._objects = resources, chain, objects
        self._root = resources.folder.chain(chain.id) / HELD_FOLDER
        self.labels = held_labels(resources.folder, chain.id)
        name = resources.folder.container(f"{chain.id} held")
        self.main = HeldContainer(resources.sandbox, name, self._root / "main", self._root / "signals")

    def has_run(self, episode: str, *numbers: int) -> bool:
        """Whether it is still there, and the last call that it was given is one of these."""
        last = self._root / "last"
        is_meant = last.exists() and last.read_text() in (f"{episode}/{number}" for number in numbers)
        return is_meant and self.main.is_running()

    def release(self) -> None:
        """Remove the containers, if there are any."""
        if self._root.exists():
            sandbox = self._resources.sandbox
            # Services first, since Podman does not remove a container that another shares.
            for name in reversed(sandbox.engine.containers(self.labels)):
                sandbox.remove(name)
            sandbox.reclaim(self._root, whole=True)
            remove_folder(self._root)

    def services(self, task: Task) -> list[ServiceRunner]:
        found = enumerate(self._resources.study.services(task))
        return [ServiceRunner(self._resources, self._chain, self.main, n, *each) for n, each in found]

    def start(self, task: Task, call: Call, job: Job, reserved: Sequence[str]) -> str | None:
        """Start the containers, and nothing in them. Returns the error message if one cannot be started."""
        services = self.services(task)
        names = [each.name for each in services] + ["main"] * bool(services)
        complaint = self.main.start(job, names, reserved)
        for each in services:
            state = call.states.get(each.name, trees.EMPTY)
            complaint = complaint or each.start(self._objects, job, names, state)
        return complaint

    def surroundings(self, task: Task, paths: CallPaths, reserved: Sequence[str]) -> Surroundings:
        """Those that every job of this task has."""
        environment = self._resources.study.environment(task)
        return Surroundings(
            name=paths.root.name,
            ready_seconds=environment.ready_seconds or READY_SECONDS,
            awaited=tuple(environment.services or ()),
            reserved=tuple(reserved),
        )

    def before_call(self, task: Task, call: Call, job: Job) -> Iterator[tuple[str, tuple[str, ...], User]]:
        """The commands that come before the actor."""
        environment, sandbox = job.environment, self._resources.sandbox
        actor = sandbox.user_of(job)
        admin = (0, 0) if environment.root else actor
        image = sandbox.image_of(job)
        commands: list[tuple[str, tuple[str, ...] | None, User]] = []
        if not continues(task, call):
            if environment.entrypoint and image and image.entrypoint:
                yield (
                    "entrypoint",
                    (*image.entrypoint, *_IDLE),
                    actor if environment.user == OF_IMAGE else admin,
                )
            commands += [("start", environment.start, admin), ("ready", environment.ready, actor)]
        for step in task.steps[call.number - 1 : call.number]:
            commands += [("start", step.start, actor), ("ready", step.ready, actor)]
        yield from ((kind, argv, user) for kind, argv, user in commands if argv)

    def staged(self, snapshot: Digest, target: str) -> tuple[Path, str]:
        """Put files where the init can lay them at `target`."""
        folder = self.main.staging(snapshot[-16:])
        checkout(self._objects, snapshot, folder)
        return folder, posixpath.normpath(target)

    def listening(self, task: Task, name: str, paths: CallPaths, seconds: float) -> Listening:
        """For the job with this name. The gateway serves its services too, until they have stopped."""
        services = self.services(task)
        ready = self._resources.study.environment(task).ready_seconds or READY_SECONDS
        longest = seconds + ready + max((each.service.stop_seconds for each in services), default=0)
        of_services = (each.container.live(each.paths(name)) for each in services)
        return listening(self._resources, self.main.live(paths), longest, of_services)

    def order(
        self, task: Task, name: str, job: Job, around: Surroundings, place: Listening, stops: bool
    ) -> None:
        """Run a job. Nothing starts before the last write here, and nothing needs a supervisor after it."""
        for each in self.services(task):
            each.order(name, job, around, place, stops)
        self.main.order(job, self._resources.folder.paths(self._chain.id, name), around)

    def note_call(self, call: Call) -> None:
        (self._root / "last").write_text(f"{call.episode}/{call.number}")

    def wait(self, task: Task, name: str, seconds: float) -> Finished:
        paths = self._resources.folder.paths(self._chain.id, name)
        ready = self._resources.study.environment(task).ready_seconds or READY_SECONDS
        ended = self.main.wait(paths, paths.root.name, seconds + ready)
        services = self.services(task)
        if ended.status is None:
            for each in (self.main, *(service.container for service in services)):
                self._resources.sandbox.engine.kill(each.name)
        return Finished(ended, [(each, each.wait(name, paths.root.name)) for each in services])

    def forget(self, task: Task, name: str) -> None:
        """Remove the folders of a job that is stored."""
        for each in self.services(task):
            remove_folder(each.paths(name).root)
        remove_folder(self._resources.folder.paths(self._chain.id, name).root)

    def changes_outside(self, job: Job, reserved: Sequence[str]) -> bytes | None:
        """A line for each path that differs from the image's, less the mounts and the folders on the way."""
        found = (
            self._resources.sandbox.engine.changes(self.main.name) if job.environment.writable_root else None
        )
        if found is None:
            return None
        ours = [workdir_of(job.environment), job.home_path, HOME, TOOL_FOLDER, "/.sealrun", "/etc/hosts"]
        parents = {str(parent) for path in (*ours, *reserved) for parent in PurePosixPath(path).parents}
        parents |= {posixpath.dirname(path) for path in found if found.get(posixpath.dirname(path)) == "C"}
        inside = tuple(f"{path}/" for path in ours)
        lines = [
            f"{kind} {path if path.isprintable() else ascii(path)}\n"
            for path, kind in sorted(found.items())
            if path not in parents and path not in reserved and not f"{path}/".startswith(inside)
        ]
        more = [f"and {len(lines) - _MOST_CHANGES} more\n"] if len(lines) > _MOST_CHANGES else []
        return "".join(lines[:_MOST_CHANGES] + more).encode()


def continues(task: Task, call: Call) -> bool:
    """Whether the call goes on in the container of the one before it."""
    return bool(task.steps) and call.number > 1


def reserved_folders(task: Task) -> list[str]:
    """Those outside the workspace that the task's checks use."""
    return sorted({posixpath.normpath(path) for c in task.checks for path in (c.at, c.rewards) if path})


def needs_container(study: FrozenStudy, chain: Chain, due: Step | None) -> bool:
    """Whether the step that is due, or one that follows it, runs in the container of the last call."""
    if isinstance(due, Call):
        return continues(study.task_of(chain, due.episode), due)
    return due is not None and bool(due.task.steps or due.task.has_container_checks)
