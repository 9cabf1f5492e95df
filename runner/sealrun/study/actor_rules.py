"""The rules for what an arm adds to its actor: variables, arguments, settings and moved paths."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from pydantic import JsonValue

from sealrun.study.clis import MEMORY_AGENT
from sealrun.study.document import Document, Place
from sealrun.study.manifest import Actor, Manifest
from sealrun.study.memory_settings import setting_problems
from sealrun.study.problems import looks_like_key, shown

_OURS = ("HOME", "SEALRUN_CALL")


def check_additions(actor: Actor, document: Document, place: Place) -> None:
    check_variables(actor.env or {}, document, (*place, "env"))
    for name, server in (actor.mcp or {}).items():
        check_variables(server.env, document, (*place, "mcp", name, "env"))
    if any("\0" in word for word in actor.args or ()):
        document.report((*place, "args"), "an argument cannot hold a NUL character. Remove it.")
    if any(value is None for value in _leaves(actor.settings or {})):
        document.report((*place, "settings"), "a setting cannot be null. Give it a value, or remove it.")
    for old, new in (actor.relocate or {}).items():
        for path in (old, new):
            check_inner_path(path, document, (*place, "relocate", old))


def check_settings(manifest: Manifest, arm: str, document: Document) -> None:
    """Judges an arm's merged settings, and reports each where it was written."""
    actor, own = manifest.actor_of(arm), manifest.arms[arm].actor.settings or {}
    if actor.cli == MEMORY_AGENT:
        for key, message in setting_problems(actor.settings or {}):
            place: Place = ("arms", arm, "actor") if key in own else ("actor",)
            document.report((*place, "settings", key), message)


def check_variables(variables: Mapping[str, str], document: Document, place: Place) -> None:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or "\0" in value:
            document.report((*place, name), f"{shown(name)} cannot be a variable. Use letters, digits and _.")
        elif name in _OURS:
            document.report((*place, name), f"sealrun sets {name} itself. Remove it.")
        elif looks_like_key(value):
            message = (
                f"the value of {name} looks like a key. It would be in the bundle, and the actor sees it."
            )
            document.warn((*place, name), message)


def check_inner_path(written: str, document: Document, place: Place) -> None:
    path = PurePosixPath(written)
    if path.is_absolute() or not path.parts or ".." in path.parts or "\0" in written:
        document.report(
            place, f"{shown(written)} is not a path inside the workspace. Write one like out/a.txt."
        )


def _leaves(value: JsonValue) -> Iterator[JsonValue]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    else:
        yield value
