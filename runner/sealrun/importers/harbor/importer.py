"""Writes Harbor's task folders as a study, and names what cannot be carried over."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from sealrun.actors.registry import DEFAULT_CLI, adapter_named
from sealrun.errors import InputError
from sealrun.importers.harbor.scripts import SOLVE, STAGE, VERIFY
from sealrun.importers.harbor.task import HarborTask
from sealrun.importers.interface import Imported, Importer, Loss
from sealrun.importers.new_study import free_name, new_study
from sealrun.study.inputs.folder_scan import real, within

_ALWAYS = (
    "The network: the actor reaches only its model, and checks and solutions reach nothing.",
    "Changes outside the working folder, and running processes: a check sees the image and that folder.",
    "The image's USER and ENTRYPOINT: everything runs as root, on a writable root file system.",
    "A reward that is missing or is not one number fails the check, where Harbor reports an error.",
)


class Harbor:
    """Imports a Harbor task's folder, or a folder that has some at any depth."""

    def recognises(self, source: Path) -> bool:
        return source.is_dir() and any(_task_folders(source))

    def write(self, sources: Sequence[Path], target: Path) -> Imported[str]:
        (source,) = sources
        tasks, skipped = _read(source, target)
        with new_study(real(target)) as draft:
            for name, task in tasks.items():
                _write_task(draft / "tasks" / name, task)
            _write_yaml(draft / "study.yaml", _manifest(free_name(real(target).name), tasks))
        return Imported(study=str(target), tasks=tuple(tasks), skipped=skipped, losses=tuple(_losses(tasks)))


IMPORTER: Importer[Imported[str]] = Harbor()


def _read(source: Path, target: Path) -> tuple[dict[str, HarborTask], dict[str, str]]:
    """The tasks by their new ids, and by its folder why each other one is skipped."""
    if not source.is_dir():
        raise InputError(f"{source} is not a folder. Name a Harbor task's folder, or one that holds some.")
    source = real(source)
    tasks: dict[str, HarborTask] = {}
    skipped = {}
    for folder in _task_folders(source):
        if within(target, folder):
            raise InputError(f"{target} is inside the task {folder.name}. Name a folder outside it.")
        try:
            tasks[free_name(folder.name, tasks)] = HarborTask(folder)
        except InputError as error:
            skipped[str(folder.relative_to(source.parent))] = str(error)
    if not tasks:
        reasons = "".join(f"\n{name}: {why}" for name, why in skipped.items())
        fix = "Each needs task.toml, instruction.md, tests/test.sh and an environment."
        raise InputError(f"{source} holds no Harbor task that can be imported. {fix}{reasons}")
    return tasks, skipped


def _task_folders(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (folder / "task.toml").exists() or (folder / "instruction.md").exists():
        yield folder
    elif real(folder) not in above:
        for child in sorted(folder.iterdir()):
            if child.is_dir() and not child.name.startswith((".", "__MACOSX")):
                yield from _task_folders(child, (*above, real(folder)))


def _limits(tasks: dict[str, HarborTask]) -> dict[str, float]:
    """A study has one limit of each kind, so the largest holds. The CLI needs memory of its own."""
    seconds = max(task.call_seconds or 600 for task in tasks.values())
    return {"call_seconds": seconds, "memory_mb": max(4096, *(t.memory_mb or 0 for t in tasks.values()))}


def _losses(tasks: dict[str, HarborTask]) -> Iterator[Loss]:
    limits = _limits(tasks)
    names: dict[str, list[str]] = {}
    for name, task in tasks.items():
        own = {"call_seconds": task.call_seconds, "memory_mb": task.memory_mb or limits["memory_mb"]}
        changed = [
            f"Its own limit: the study's `{key}`, {limits[key]:g}, holds for every task."
            for key in own
            if own[key] != limits[key]
        ]
        for what in (*task.losses, *changed):
            names.setdefault(what, []).append(name)
    yield from (Loss(what=what) for what in _ALWAYS)
    yield from (Loss(what=what, tasks=tuple(some)) for what, some in names.items())


def _manifest(name: str, tasks: dict[str, HarborTask]) -> dict[str, Any]:
    examples = adapter_named(DEFAULT_CLI).examples
    return {
        "format": 1,
        "name": name,
        "actor": {
            "cli": DEFAULT_CLI,
            "version": examples["version"],
            "model": examples["model"],
            "provider": "main",
        },
        "providers": {"main": {key: examples[key] for key in ("base_url", "key_env")}},
        "environment": {"root": True, "writable_root": True},
        "arms": {"plain": {}},
        "tasks": "tasks",
        "limits": _limits(tasks),
    }


def _write_task(folder: Path, task: HarborTask) -> None:
    def copy(part: str, to: str) -> None:
        shutil.copytree(task.folder / part, folder / to, symlinks=True)

    copy("tests", f"hidden/{STAGE}/tests")
    (folder / "hidden" / STAGE / "verify.sh").write_text(VERIFY)
    if task.solved:
        copy("solution", f"solution/{STAGE}/solution")
        (folder / "solution" / STAGE / "solve.sh").write_text(SOLVE)
    if (task.folder / "environment").is_dir():
        # With a ready image and nothing to build, Harbor lays this folder in the working folder.
        copy("environment", "files" if task.uploads else "environment")
    (folder / "prompt.md").write_bytes(task.prompt.encode())
    _write_yaml(folder / "task.yaml", task.keys)


def _write_yaml(path: Path, keys: dict[str, Any]) -> None:
    writer = YAML()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(keys, path)
