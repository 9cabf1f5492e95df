"""The `memory-agent` actor. Its source and settings are laid in HOME, so the freeze holds them."""

import json
from collections.abc import Iterable
from dataclasses import replace

from sealrun.actors.command.adapter import Command
from sealrun.actors.interface import Invocation, Observed
from sealrun.actors.memory_agent.audit import Audit
from sealrun.actors.memory_agent.settings import (
    MemorySettings,
    setting_problems,
    setting_warnings,
    settings_for,
)
from sealrun.base import bundled
from sealrun.study.manifest.actor import Actor

_FOLDER = ".memory-agent"
_START = (
    f"import os, sys; sys.path.insert(0, os.path.expanduser('~/{_FOLDER}')); "
    "from memory_agent.main import main; main()"
)


class MemoryAgent(Command):
    """Runs the memory agent with the base image's Python."""

    required_keys = ("model", "provider")
    foreign_keys = (
        "version",
        "effort",
        "source",
        "mcp",
        "command",
        "args",
        "web_search",
        "other_models",
        "other_providers",
    )
    setting_problems = staticmethod(setting_problems)
    setting_warnings = staticmethod(setting_warnings)

    def invocation(self, actor: Actor, executable: str) -> Invocation:
        source = bundled.folder("images") / "memory-agent"
        files = {f"{_FOLDER}/{p.relative_to(source)}": p.read_bytes() for p in sorted(source.rglob("*.py"))}
        settings = settings_for(actor.model or "", actor.settings or {}).model_dump(mode="json")
        files[f"{_FOLDER}/settings.json"] = json.dumps(settings | {"model": actor.model}, indent=1).encode()
        # -I keeps the workspace off the import path, and -B keeps byte code out of HOME.
        argv = ("python3", "-I", "-B", "-c", _START)
        return replace(super().invocation(actor, executable), argv=argv, home_files=files)

    def audit(self, actor: Actor, exchanges: Iterable[Observed]) -> Iterable[str]:
        if faults := [message for _, message in setting_problems(actor.settings or {})]:
            return faults
        return Audit(MemorySettings.model_validate(actor.settings or {}), list(exchanges)).problems()
