"""The `memory-agent` actor. Its source and settings are laid in HOME, so the freeze holds them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sealrun.actors.adapter import Invocation, Observed
from sealrun.actors.command.adapter import Command
from sealrun.actors.memory_agent.audit import Audit
from sealrun.base import bundled
from sealrun.study.manifest.actor import Actor
from sealrun.study.memory_settings import MemorySettings, setting_problems, settings_for

_FOLDER = ".memory-agent"
_START = (
    f"import os, sys; sys.path.insert(0, os.path.expanduser('~/{_FOLDER}')); "
    "from memory_agent.main import main; main()"
)


class MemoryAgent(Command):
    def invocation(self, actor: Actor, executable: str) -> Invocation:
        source = bundled.folder("images") / "memory-agent"
        files = {f"{_FOLDER}/{p.relative_to(source)}": p.read_bytes() for p in sorted(source.rglob("*.py"))}
        settings = settings_for(actor.model or "", actor.settings or {}).model_dump(mode="json")
        files[f"{_FOLDER}/settings.json"] = json.dumps(settings | {"model": actor.model}, indent=1).encode()
        # -I keeps the workspace off the import path, and -B keeps byte code out of HOME.
        argv = ("python3", "-I", "-B", "-c", _START)
        return replace(super().invocation(actor, executable), argv=argv, home_files=files)

    def audit(self, actor: Actor, exchanges: Sequence[Observed]) -> Iterator[str]:
        if faults := [message for _, message in setting_problems(actor.settings or {})]:
            return iter(faults)
        return Audit(MemorySettings.model_validate(actor.settings or {}), exchanges).problems()
