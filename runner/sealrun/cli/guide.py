"""What the commands tell a newcomer: their groups, an example in each --help, and the likely next command."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from itertools import groupby
from typing import Any, NamedTuple

import typer
from typer.core import TyperGroup

from sealrun.base.wording import command_line
from sealrun.cli import options
from sealrun.cli.output import say

# The words after `sealrun`. A command returns them if what comes next depends on how it ended.
Next = list[str]
Command = Callable[..., Next | None]


class Guide(NamedTuple):
    """What a command's help and last line add to it."""

    example: str
    # The usual next command, with this one's parameters in braces. None if it always returns its own.
    then: str | None = None


# By each command's name.
GUIDES: dict[str, Guide] = {}
_VERBOSE = inspect.Parameter(
    "verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=options.Verbose
)


class Group(typer.Typer):
    """The commands that --help lists under one title, in the order in which they are defined."""

    def __init__(self, title: str) -> None:
        super().__init__(rich_markup_mode=None)
        self.title = title

    def guided(self, example: str, then: str | None = None) -> Callable[[Command], Command]:
        """Adds a function as a command. It gets --verbose, and ends by naming the next command."""

        def add(command: Command) -> Command:
            @wraps(command)
            def guided(verbose: bool, **parameters: object) -> None:
                usual = [word.format_map(parameters) for word in (then or "").split()]
                if words := command(**parameters) or usual:
                    store = parameters.get("store") if "--store" not in words else None
                    say(f"Next: {command_line(*words, store=str(store or ''))}", "cyan")

            own = inspect.signature(command).parameters.values()
            vars(guided)["__signature__"] = inspect.Signature([*own, _VERBOSE])
            name = command.__name__.rstrip("_")
            GUIDES[name] = Guide(example, then)
            # Named outright, the summary is wrapped and not cut.
            summary = re.split(r"(?<=\.)\s", command.__doc__ or "")[0]
            self.command(name, short_help=summary, epilog=epilog_of(example), rich_help_panel=self.title)(
                guided
            )
            return command

        return add


class GroupedHelp(TyperGroup):
    """Lists the commands under the titles of their groups, which Typer does only in its rich format."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, group in groupby(self.commands.items(), lambda named: vars(named[1])["rich_help_panel"]):
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), each.get_short_help_str()) for name, each in group])


def epilog_of(example: str) -> str:
    # The \b keeps it on one line.
    return f"\b\nExample:\n  sealrun {example}"
