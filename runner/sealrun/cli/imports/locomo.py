"""`sealrun import locomo`."""

from sealrun.cli.imports.question_sets import add_command

add_command("locomo", "locomo10.json")
