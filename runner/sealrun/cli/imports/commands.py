"""Gathers the subcommands of `sealrun import`, one for each importer."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from sealrun import api
from sealrun.cli import options
from sealrun.cli.guide import GUIDES, epilog_of
from sealrun.cli.imports import imports as imports
from sealrun.cli.output import emit
from sealrun.importers.registry import importer_help, importer_named


def _add_import(name: str, help_text: str | None) -> None:
    """Adds the command of an importer that has no flags of its own."""

    def command(
        source: Annotated[Path, typer.Argument(help="What to import.")],
        folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new study's folder.")],
        as_json: options.Json = False,
    ) -> None:
        from sealrun.cli.views.imports import show_imported

        emit(api.studies.import_study(importer_named(name), [source], folder), as_json, show_imported)

    command.__name__, command.__doc__ = name, help_text
    imports.guided(f"import {name} path/to/tasks my-study", "validate {folder}")(command)


for _name, _help in importer_help().items():
    if find_spec(f"sealrun.cli.imports.{_name}"):
        import_module(f"sealrun.cli.imports.{_name}")
    else:
        _add_import(_name, _help)


@imports.callback(no_args_is_help=True, epilog=epilog_of(GUIDES["harbor"].example))
def _import(verbose: options.Verbose = False) -> None:
    """Make a study from commits or a task set."""
