"""Finds adapters, and joins what several of them know."""

from functools import cache
from typing import cast

from sealrun.actors.interface import Adapter
from sealrun.study.actor_kinds import COMMAND, kind_of, known_clis
from sealrun.study.manifest.actor import Actor
from sealrun.wire.formats import formats
from sealrun.wire.traffic_rules import TrafficRules

# What a new study gets where nothing says otherwise.
DEFAULT_CLI = "codex"
# A `command` actor may start either of these, so their rules apply to every actor. Released publications and
# audits rest on that, so the list is fixed. Any other adapter's rules apply only where it is used.
_ALWAYS = ("codex", "claude-code")


def adapter_named(cli: str | None) -> Adapter:
    """The adapter for a value of `actor.cli`. Raises InputError if it is not installed."""
    return cast(Adapter, kind_of(cli or COMMAND))


def adapter_for(actor: Actor) -> Adapter:
    """The adapter of this actor. Raises InputError if it is not installed."""
    return adapter_named(actor.cli)


def installed_adapters() -> dict[str, Adapter]:
    """Every adapter, by its `cli`."""
    return {cli: adapter_named(cli) for cli in known_clis()}


def adapters_behind(*clis: str | None) -> list[Adapter]:
    """The adapters of every CLI that these actors' traffic and files may come from."""
    return [adapter_named(cli) for cli in dict.fromkeys((*_ALWAYS, *clis))]


@cache
def traffic_rules(*clis: str | None) -> TrafficRules:
    """All the rules for these actors' traffic: the wire formats' and the adapters'."""
    rules = [*(each.RULES for each in formats().values()), *(each.traffic for each in adapters_behind(*clis))]
    return sum(rules, TrafficRules())
