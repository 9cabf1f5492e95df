"""The adapter for each value of `actor.cli`, as its recipe in images/ names it."""

from pkgutil import resolve_name

from sealrun.actors.adapter import Adapter
from sealrun.actors.command.adapter import Command
from sealrun.actors.memory_agent.adapter import MemoryAgent
from sealrun.study.clis import COMMAND, MEMORY_AGENT, recipe_of
from sealrun.study.manifest.actor import Actor


def adapter_for(actor: Actor) -> Adapter:
    if actor.cli is None or actor.cli == COMMAND:
        return Command()
    if actor.cli == MEMORY_AGENT:
        return MemoryAgent()
    adapter: Adapter = resolve_name(recipe_of(actor.cli).adapter)()
    return adapter
