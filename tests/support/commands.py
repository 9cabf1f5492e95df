"""Parses a command line as sealrun would, and runs nothing."""

from typer.main import get_command

from sealrun.cli.main import app

ROOT = get_command(app)


def parse(words):
    """Returns the parameters. Raises on an unknown command or option, or a missing argument."""
    command = ROOT
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    return command.make_context(command.name, list(words)).params
