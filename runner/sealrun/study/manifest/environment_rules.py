"""The rules of `environment`, for the study and for each task."""

import posixpath
from itertools import permutations
from pathlib import PurePosixPath

from sealrun.study.environments import dependencies_of, environment_of, prepared_files, workdir_of
from sealrun.study.manifest.common_rules import (
    check_command,
)
from sealrun.study.manifest.root import Environment, Manifest, is_setup
from sealrun.study.reading.document import Document, Place
from sealrun.study.reading.problems import shown

# What every container has mounted already. A working folder can neither lie in one, nor hold one.
_MOUNTED = ("/.sealrun", "/dev", "/etc/hosts", "/etc/passwd", "/home/actor", "/opt/cli", "/proc", "/sys")


def check_environments(manifest: Manifest, document: Document) -> None:
    _written(manifest.environment, document, ("environment",))
    for place, task in manifest.every_task():
        _written(task.environment, document, (*place, "environment"))
    has_setup = any(is_setup(place) for place, _ in manifest.every_task())
    if manifest.chain or has_setup:
        _carried(manifest, document, "a chain" if manifest.chain else "an arm's `setup`")
    if has_setup:
        for place, task in manifest.every_task():
            if not is_setup(place) and prepared_files(manifest, task):
                message = (
                    "`prepare` and `dependencies` apply to this task's own files, which come after a setup."
                )
                document.report(
                    (*place, "files"), f"{message} Move the files to the study, or drop the setup."
                )


def _written(environment: Environment, document: Document, place: Place) -> None:
    check_command(environment.prepare, document, (*place, "prepare"))
    if environment.image and environment.dockerfile:
        document.report((*place, "dockerfile"), "`environment` has `image` and `dockerfile`. Keep only one.")
    if environment.image and not all(
        c.isascii() and (c.isalnum() or c in "._-/:@") for c in environment.image
    ):
        fix = "Write one like toolchain:1."
        document.report((*place, "image"), f"{shown(environment.image)} is not an image's name. {fix}")
    if environment.workdir and (fault := _workdir_fault(environment)):
        document.report((*place, "workdir"), f"`workdir` {fault}. Write one like /testbed.")
    for name, value in (environment.env or {}).items():
        if name == "HOME":
            document.report((*place, "env", name), "HOME is always /home/actor. Remove it.")
        elif "=" in name or "\0" in name + value:
            document.report((*place, "env", name), f"{shown(name)} cannot be a variable. Remove = and NUL.")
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


def _workdir_fault(environment: Environment) -> str | None:
    if not posixpath.isabs(environment.workdir or "") or "\0" in (environment.workdir or ""):
        return "is not an absolute path"
    path = PurePosixPath(workdir_of(environment))
    if str(path) == "/tmp":
        return "would hide /tmp"
    for mounted in map(PurePosixPath, _MOUNTED):
        if path.is_relative_to(mounted) or mounted.is_relative_to(path):
            return f"overlaps {mounted}, which the container needs for itself"
    return None


def _carried(manifest: Manifest, document: Document, by: str) -> None:
    """Only the first of these tasks starts from its ground. The others inherit a workspace."""
    if not (tasks := list(manifest.every_task())):
        return
    first = tasks[0][1]
    wanted = _making(environment_of(manifest, first))
    for place, task in tasks[1:]:
        found = _making(environment_of(manifest, task))
        if key := next((key for key in wanted if wanted[key] != found[key]), None):
            document.report(
                (*place, "environment"),
                f"{by} carries one workspace through tasks {shown(first.id)} and {shown(task.id)}, but they "
                f"differ in `{key}`. Give it once, in the study's `environment`.",
            )


def _making(environment: Environment) -> dict[str, object]:
    return {
        "image": environment.image,
        "dockerfile": environment.dockerfile,
        "workdir": workdir_of(environment),
        "prepare": environment.prepare,
        "dependencies": dependencies_of(environment),
    }
