"""`sealrun import longmemeval`."""

from sealrun.cli.imports.question_sets import add_command

add_command("longmemeval", "longmemeval_s_cleaned.json")
