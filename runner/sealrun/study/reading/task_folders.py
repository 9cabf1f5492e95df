"""Reads a folder of tasks: one folder for each, whose parts are known by their names."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from sealrun.errors import InputError
from sealrun.study.manifest.values import IS_PATH
from sealrun.study.reading.field_types import bare, choices, fields, form, item_type
from sealrun.study.reading.yaml_tree import Node

TASK_FILES = ("task.yaml", "task.yml")
PROMPT_KEYS = ("prompt", "prompt_file", "prompt_template")
REFERENCE_FILE = "reference.md"
_PROMPTS = {"prompt.md": "prompt_file", "prompt.md.j2": "prompt_template"}
_FOLDERS = {"files": ("files",), "solution": ("solution", "files")}


def list_folder(folder: Path) -> bytes:
    """List each task's folder with the parts that it has, as JSON.

    All that the tasks take from the folder's layout. It is frozen, so that `verify` can derive them.
    """
    listing = {}
    for name in _subfolders(folder):
        task = folder / name
        known = (*TASK_FILES, *_PROMPTS, *_FOLDERS, "hidden", REFERENCE_FILE)
        parts = [part for part in known if os.path.lexists(task / part)]
        arms = _subfolders(task / "arms") if os.path.isdir(task / "arms") else []
        listing[name] = [*parts, *(f"arms/{arm}" for arm in arms)]
    return json.dumps(listing).encode()


def read_listing(data: bytes, name: str) -> dict[str, list[str]]:
    """Parse what `list_folder` wrote. Raises InputError if it cannot be read."""
    try:
        return TypeAdapter(dict[str, list[str]]).validate_json(data)
    except ValidationError:
        raise InputError(f"the folders in {name} cannot be read as tasks. Give them ASCII names.") from None


def _subfolders(folder: Path) -> list[str]:
    try:
        names = [name for name in os.listdir(folder) if name[0] not in "._" and os.path.isdir(folder / name)]
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}. Check its permissions.") from None
    # So that task-2 comes before task-10, which matters in a chain.
    return sorted(names, key=lambda name: (re.sub(r"[0-9]+", lambda run: run[0].zfill(20), name), name))


def conventions(folder: str, parts: list[str]) -> Iterator[tuple[tuple[str, ...], str]]:
    """The keys that a task's folder stands for, with their values."""
    yield ("id",), posixpath.basename(folder)
    for part in parts:
        if part in _PROMPTS or part in _FOLDERS:
            yield _FOLDERS.get(part) or (_PROMPTS[part],), f"{folder}/{part}"
        elif part.startswith("arms/"):
            yield ("arms", part.removeprefix("arms/"), "files"), f"{folder}/{part}"


def with_hidden(task: Node, path: str) -> Node | None:
    """Gives the folder to each command check that names none. None if no check ends up with it."""
    line, checks = (task.entries or {}).get("checks", (1, Node(1)))
    items, used = [], False
    for check in checks.items or []:
        if check.entries and "run" in check.entries:
            entries = {"files": (check.line, Node(check.line, path, "quoted")), **check.entries}
            used |= f"{entries['files'][1].text}/".startswith(f"{path}/")
            check = replace(check, entries=entries)
        items.append(check)
    entries = {**(task.entries or {}), "checks": (line, replace(checks, items=items))}
    return replace(task, entries=entries) if used else None


def rebased(node: Node, kind: Any, folder: str) -> Node:
    """Paths in a task's own file start at its folder. In the manifest they start at the study's."""
    for choice in choices(kind):
        if node.is_scalar and node.text and not node.is_null and IS_PATH in get_args(choice):
            return Node(node.line, posixpath.normpath(posixpath.join(folder, node.text)), "quoted")
        if node.items is not None and form(choice) == "list":
            return replace(node, items=[rebased(item, item_type(choice), folder) for item in node.items])
        if node.entries is not None and form(choice) in ("model", "mapping"):
            entries = {k: (n, rebased(v, _inner(choice, k), folder)) for k, (n, v) in node.entries.items()}
            return replace(node, entries=entries)
    return node


def _inner(holder: Any, key: str) -> Any:
    if form(holder) == "mapping":
        return item_type(holder)
    info = fields(bare(holder)).get(key)
    return info.rebuild_annotation() if info else str
