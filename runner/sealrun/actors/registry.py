"""The adapter for each value of `actor.cli`."""

from sealrun.actors.adapter import Adapter
from sealrun.actors.codex import Codex
from sealrun.actors.command import Command
from sealrun.study.manifest import Actor

_ADAPTERS: dict[str, Adapter] = {"codex": Codex(), "command": Command()}


def adapter_for(actor: Actor) -> Adapter:
    return _ADAPTERS[actor.cli or "command"]
