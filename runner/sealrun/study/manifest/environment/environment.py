"""`environment` and `files`: the image and the workspace, for the study and for each task."""

from __future__ import annotations

import posixpath
import re
from itertools import permutations
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Literal

from sealrun.base.records import Record, added
from sealrun.study.manifest.common_rules import check_command, is_setup
from sealrun.study.manifest.environment.network import check_network
from sealrun.study.manifest.environment.services import Service, check_services
from sealrun.study.manifest.values import Command, Name, Seconds, StudyPath, Text
from sealrun.study.reading.document import Document, Place
from sealrun.study.reading.problems import shown

if TYPE_CHECKING:
    from sealrun.study.manifest.root import Manifest
    from sealrun.study.manifest.tasks.task import Task

# What every container has mounted already. A working folder can neither lie in one, nor hold one.
_MOUNTED = ("/.sealrun", "/dev", "/etc/hosts", "/etc/passwd", "/home/actor", "/opt/cli", "/proc", "/sys")
WORKDIR = "/workspace"
PREPARE_SECONDS = 1800
READY_SECONDS = 120
# As the value of `user` or `cwd`: whatever the image says.
OF_IMAGE = "image"
# These change nothing that the freeze builds or prepares.
_RUN_TIME_KEYS = ("network", "services", "cwd", "entrypoint", "start", "ready", "ready_seconds")


class GitFiles(Record):
    """Files that are taken from one commit of a local git repository."""

    git: StudyPath
    """The folder of a local clone."""
    ref: Text = "HEAD"
    """The branch, tag or commit whose files are taken."""
    history: bool = False
    """Whether the starting commit keeps the ref's history as its ancestors."""


Files = StudyPath | GitFiles


class Environment(Record):
    """The image and the workspace that calls and checks run in. A task's keys replace the study's."""

    image: Text | None = None
    """The image that calls and checks run in. By default it is the base image."""
    dockerfile: StudyPath | None = None
    """Built at the freeze, in place of `image`. Its folder is the context."""
    workdir: Text | None = None
    """Where the workspace is mounted, by default /workspace. It starts from what the image has there."""
    env: dict[Text, str] | None = None
    """Variables for calls, checks and `prepare`."""
    prepare: Command | None = None
    """A command that runs once, at the freeze, with network. Its result is frozen."""
    prepare_seconds: Seconds | None = None
    """The time limit of `prepare`, by default 1800."""
    dependencies: tuple[Text, ...] | None = None
    """Folders of the workspace that are stored once, and that every chain mounts read-only."""
    writable_root: bool | None = None
    """Whether the image's files can be changed, until the call ends."""
    root: bool | None = None
    """Whether the actor, the checks and `prepare` run as root."""
    prepare_on: Files | None = added(None)
    """Files for `prepare` to run on in place of a task's. Tasks that name the same share what it adds."""
    path: tuple[Text, ...] | None = added(None)
    """Folders that come first in PATH. A relative one lies in the workspace."""
    network: tuple[Text, ...] | None = added(None)
    """The hosts and presets that calls, checks and services may reach. By default there is no network."""
    services: dict[Name, Service] | None = added(None)
    """Servers that run beside each call, by name. A task's, and then an arm's, are added to the study's."""
    user: Text | None = added(None)
    """A user of the image, or `image` for its USER. Calls run as that user even with `root`, in its HOME."""
    cwd: Text | None = added(None)
    """Where calls and checks start, if not in the workspace: an absolute path, or `image` for its WORKDIR."""
    entrypoint: bool | None = added(None)
    """Whether the image's ENTRYPOINT is started before the actor, and left running."""
    start: Command | None = added(None)
    """A command that runs in the call's container before the actor. What it leaves running stays."""
    ready: Command | None = added(None)
    """A command that is then run until it exits 0. The actor's time begins after that."""
    ready_seconds: Seconds | None = added(None)
    """How long services, `start` and `ready` may take in all, by default 120."""

    @property
    def frozen_part(self) -> Environment:
        """The keys that decide what the freeze builds and prepares."""
        return self.model_copy(update=dict.fromkeys(_RUN_TIME_KEYS))


def files_key(files: Files) -> str:
    """What a folder is called among a study's inputs."""
    return files if isinstance(files, str) else f"git:{files.git}@{files.ref}" + "+history" * files.history


def environment_of(manifest: Manifest, task: Task) -> Environment:
    """The environment of a task: its arm's keys, over its own, over the study's."""
    return _laid(_laid(manifest.environment, task.environment), task.arm_environment)


def _laid(shared: Environment, own: Environment) -> Environment:
    if not (keys := {key: value for key, value in vars(own).items() if value is not None}):
        return shared
    if own.image or own.dockerfile:
        keys |= {"image": own.image, "dockerfile": own.dockerfile}
    if shared.env and own.env is not None:
        keys["env"] = shared.env | own.env
    if shared.services and own.services is not None:
        keys["services"] = shared.services | own.services
    return shared.model_copy(update=keys)


def service_environment(service: Service, of_task: Environment) -> Environment:
    """Where a service runs: in its own image as `docker run` would have it, or else in its task's."""
    network = of_task.network if service.network is None else service.network
    own = Environment(env=service.env or None, prepare=service.prepare, network=network)
    if not service.has_image:
        inherited = ("image", "dockerfile", "root", "writable_root", "user", "prepare_seconds")
        return own.model_copy(update={key: getattr(of_task, key) for key in inherited})
    keys = {"image": service.image, "dockerfile": service.dockerfile, "root": True, "writable_root": True}
    return own.model_copy(update={**keys, "user": OF_IMAGE, "cwd": None if service.files else OF_IMAGE})


def workdir_of(environment: Environment) -> str:
    """The absolute path at which the workspace is mounted."""
    return "/" + posixpath.normpath(environment.workdir or WORKDIR).lstrip("/")


def dependencies_of(environment: Environment) -> list[str]:
    """The folders that are mounted read-only, as normalised paths."""
    return [posixpath.normpath(path) for path in environment.dependencies or ()]


def relaxations(environment: Environment) -> tuple[Literal["root", "writable_root"], ...]:
    """What the environment allows beyond the usual isolation."""
    keys: tuple[Literal["root", "writable_root"], ...] = ("root", "writable_root")
    return tuple(key for key in keys if getattr(environment, key))


def context_of(dockerfile: str) -> str:
    """The folder that a Dockerfile is built from."""
    return posixpath.dirname(dockerfile) or "."


def prepared_files(manifest: Manifest, task: Task) -> Files | None:
    """The task's files, if `prepare` and `dependencies` apply to them too."""
    environment = environment_of(manifest, task)
    if not (environment.prepare or environment.dependencies):
        return None
    is_own = task.environment.frozen_part != Environment() or isinstance(task.files, GitFiles)
    return task.files if is_own else None


def check_environments(manifest: Manifest, document: Document) -> None:
    """Report environments that are not valid, or that differ where tasks share a workspace."""
    _check_keys(manifest.environment, document, ("environment",))
    for name, arm in manifest.arms.items():
        _check_keys(arm.environment, document, ("arms", name, "environment"))
    for place, task in manifest.every_task():
        _check_keys(task.environment, document, (*place, "environment"))
    for place, task in manifest.every_task_in_arms():
        _check_merged(manifest, task, document, place)
    has_setup = any(is_setup(place) for place, _ in manifest.every_task())
    if manifest.chain or has_setup:
        _check_same_workspace(manifest, document, "a chain" if manifest.chain else "an arm's `setup`")
    for place, task in manifest.every_task_in_arms():
        if (has_setup or task.history) and not is_setup(place) and prepared_files(manifest, task):
            message = "`prepare` and `dependencies` apply to this task's own files, which come after a setup."
            document.report((*place, "files"), f"{message} Move the files to the study, or drop the setup.")


def _check_merged(manifest: Manifest, task: Task, document: Document, place: Place) -> None:
    """Each fault is reported where its key was written."""

    def where(key: str) -> Place:
        arms = (name for name, arm in manifest.arms.items() if arm.environment is task.arm_environment)
        if getattr(task.arm_environment, key):
            return "arms", next(arms), "environment", key
        return *(place if getattr(task.environment, key) else ()), "environment", key

    merged = environment_of(manifest, task)
    if merged.services:
        check_services(merged.services, merged.network, document, where("services"))
    if merged.user and not (merged.image or merged.dockerfile):
        document.report(where("user"), "`user` needs an `image` or a `dockerfile`.")
    if merged.prepare_on and not merged.prepare and document.sound((*place, "environment", "prepare")):
        message = "`prepare_on` needs `prepare`. Add that, or remove `prepare_on`."
        document.report(where("prepare_on"), message)


def _check_keys(environment: Environment, document: Document, place: Place) -> None:
    for key in ("prepare", "start", "ready"):
        check_command(getattr(environment, key), document, (*place, key))
    check_network(environment.network, document, (*place, "network"))
    if environment.cwd not in (None, OF_IMAGE) and not re.fullmatch(r"/[^\0]*", environment.cwd or ""):
        document.report((*place, "cwd"), f"`cwd` is not an absolute path. Write one, or `{OF_IMAGE}`.")
    if environment.image and environment.dockerfile:
        document.report((*place, "dockerfile"), "`environment` has `image` and `dockerfile`. Keep only one.")
    if environment.image and not re.fullmatch(r"[A-Za-z0-9._/:@-]+", environment.image):
        fix = "Write one like toolchain:1."
        document.report((*place, "image"), f"{shown(environment.image)} is not an image's name. {fix}")
    if environment.workdir and (fault := folder_fault(environment.workdir)):
        document.report((*place, "workdir"), f"`workdir` {fault}. Write one like /testbed.")
    for name, value in (environment.env or {}).items():
        if name == "HOME":
            document.report((*place, "env", name), "HOME is the image's own. Set it there, with ENV.")
        elif "=" in name or "\0" in name + value:
            document.report((*place, "env", name), f"{shown(name)} cannot be a variable. Remove = and NUL.")
    for number, folder in enumerate(environment.path or ()):
        if set(folder) & set(":\0$") or folder.startswith("~"):
            fix = "Nothing is expanded. List each folder by itself, as in [.venv/bin, /opt/bin]."
            document.report((*place, "path", number), f"{shown(folder)} is not one folder. {fix}")
    paths = dependencies_of(environment)
    for number, path in enumerate(paths):
        if path.split("/")[0] in ("", ".", "..", ".git") or "\0" in path:
            message = f"{shown(path)} is not a folder inside the workspace. Write one like node_modules."
            document.report((*place, "dependencies", number), message)
    for inner, outer in permutations(paths, 2):
        if PurePosixPath(inner).is_relative_to(outer):
            message = f"{shown(inner)} is already part of {shown(outer)}. Name only the outer folder, once."
            document.report((*place, "dependencies"), message)
            break


def folder_fault(folder: str) -> str | None:
    """Why a container cannot have one of a study's folders at this path."""
    if not posixpath.isabs(folder) or "\0" in folder:
        return "is not an absolute path"
    path = PurePosixPath("/" + posixpath.normpath(folder).lstrip("/"))
    if str(path) == "/tmp":
        return "would hide /tmp"
    for mounted in map(PurePosixPath, _MOUNTED):
        if path.is_relative_to(mounted) or mounted.is_relative_to(path):
            return f"overlaps {mounted}, which the container needs for itself"
    return None


def _check_same_workspace(manifest: Manifest, document: Document, by: str) -> None:
    """Only the first of these tasks starts from its prepared workspace. The others inherit a workspace."""
    if not (tasks := list(manifest.every_task())):
        return
    first = tasks[0][1]
    wanted = _workspace_keys(environment_of(manifest, first))
    for place, task in tasks[1:]:
        found = _workspace_keys(environment_of(manifest, task))
        if key := next((key for key in wanted if wanted[key] != found[key]), None):
            document.report(
                (*place, "environment"),
                f"{by} carries one workspace through tasks {shown(first.id)} and {shown(task.id)}, but they "
                f"differ in `{key}`. Give it once, in the study's `environment`.",
            )


def _workspace_keys(environment: Environment) -> dict[str, object]:
    return {
        "image": environment.image,
        "dockerfile": environment.dockerfile,
        "workdir": workdir_of(environment),
        "prepare": environment.prepare,
        "prepare_on": environment.prepare_on,
        "dependencies": dependencies_of(environment),
    }
