"""The agent CLIs that this sealrun knows: one for each images/<cli>/tool.toml."""

import tomllib
from functools import cache

from pydantic import Field

from sealrun.base import bundled
from sealrun.base.records import Record
from sealrun.errors import InputError

# The values of `cli` that have no package. The manifest gives the first one's command line, and the
# second one's source comes with sealrun.
COMMAND = "command"
MEMORY_AGENT = "memory-agent"


class ToolRecipe(Record):
    # As MODULE:CLASS.
    adapter: str
    package: str
    # The folder in the wheel that is mounted, and the executable in that folder.
    folder: str
    binary: str
    version_arguments: tuple[str, ...]
    # Its one group is the version.
    version_pattern: str
    # Where a wheel names its CLI's version, if that is not the wheel's own.
    version_file: str | None = None
    # Values for the keys of an actor, which error messages offer.
    examples: dict[str, str] = Field(default={})
    # The keys of a price that the CLI's use of the provider's cache makes necessary.
    cache_prices: tuple[str, ...] = ()
    # Workspace or HOME files whose front matter may name another model, as a regular expression.
    agent_files: str | None = None
    # Words that stand there for whichever of the actor's models has them in its name.
    model_families: tuple[str, ...] = ()


@cache
def recipes() -> dict[str, ToolRecipe]:
    paths = sorted(bundled.folder("images").glob("*/tool.toml"))
    return {path.parent.name: ToolRecipe.model_validate(tomllib.loads(path.read_text())) for path in paths}


def known_clis() -> list[str]:
    return [*recipes(), COMMAND, MEMORY_AGENT]


def recipe_of(cli: str) -> ToolRecipe:
    if cli not in recipes():
        raise InputError(
            f"This sealrun does not know the CLI {cli!r}, only {', '.join(known_clis())}. "
            "Install a sealrun that does."
        )
    return recipes()[cli]


def required_keys(cli: str) -> tuple[str, ...]:
    if cli == MEMORY_AGENT:
        return ("model", "provider")
    return ("command",) if cli == COMMAND else ("version", "model", "provider")


def foreign_keys(cli: str) -> tuple[str, ...]:
    """The keys of an actor that mean nothing to this `cli`."""
    if cli == MEMORY_AGENT:
        return ("version", "effort", "source", "mcp", "command", "args", "web_search", "other_models")
    return ("version", "effort", "source", "settings", "mcp") if cli == COMMAND else ("command",)
