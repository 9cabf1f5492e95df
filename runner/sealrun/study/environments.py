"""Where a task runs: its environment, and what the freeze made of it."""

import posixpath
from collections.abc import Callable
from typing import Literal, NamedTuple

from sealrun.base.records import Digest, Record, digest_of, hex_of
from sealrun.study.frozen.pins import ImagePin
from sealrun.study.manifest.root import Environment, Files, GitFiles, Manifest, Task, files_key

WORKDIR = "/workspace"
PREPARE_SECONDS = 1800


class Ground(NamedTuple):
    """The image's content at the working folder, under the study's files, after `prepare`."""

    snapshot: Digest
    # The task's own files are in it too.
    has_task_files: bool


class Prepared(Record):
    """In a study with private paths, each digest but the image's is that of an Opening."""

    image: ImagePin
    snapshot: Digest
    # What `prepare` wrote to stdout and stderr.
    stdout: Digest | None = None
    stderr: Digest | None = None

    def replacing(self, change: Callable[[Digest], Digest]) -> "Prepared":
        digests = {"snapshot": self.snapshot, "stdout": self.stdout, "stderr": self.stderr}
        return self.model_copy(update={key: change(digest) for key, digest in digests.items() if digest})


def environment_of(manifest: Manifest, task: Task) -> Environment:
    """The task's keys over the study's."""
    shared, own = manifest.environment, task.environment
    keys = {key: value for key, value in own if value is not None}
    if own.image or own.dockerfile:
        keys |= {"image": own.image, "dockerfile": own.dockerfile}
    if shared.env and own.env is not None:
        keys["env"] = shared.env | own.env
    return shared.model_copy(update=keys)


def workdir_of(environment: Environment) -> str:
    return "/" + posixpath.normpath(environment.workdir or WORKDIR).lstrip("/")


def dependencies_of(environment: Environment) -> list[str]:
    return [posixpath.normpath(path) for path in environment.dependencies or ()]


def relaxations(environment: Environment) -> tuple[Literal["root", "writable_root"], ...]:
    keys: tuple[Literal["root", "writable_root"], ...] = ("root", "writable_root")
    return tuple(key for key in keys if getattr(environment, key))


def context_of(dockerfile: str) -> str:
    return posixpath.dirname(dockerfile) or "."


def prepared_files(manifest: Manifest, task: Task) -> Files | None:
    """The task's files, if `prepare` and `dependencies` apply to them too."""
    environment = environment_of(manifest, task)
    is_own = task.environment != Environment() or isinstance(task.files, GitFiles)
    return task.files if is_own and (environment.prepare or environment.dependencies) else None


def ground_key(manifest: Manifest, task: Task) -> str | None:
    """Equal for tasks that start from one ground. None if there is nothing to make."""
    environment, files = environment_of(manifest, task), prepared_files(manifest, task)
    if environment == Environment():
        return None
    # Without the unset keys, so that a key which a later version adds does not rename an old ground.
    text = environment.model_dump_json(exclude_none=True) + (files_key(files) if files else "")
    return hex_of(digest_of(text.encode()))[:16]
