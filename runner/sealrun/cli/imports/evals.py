"""`sealrun import evals`."""

from pathlib import Path
from typing import Annotated

import typer

from sealrun import api
from sealrun.cli import options
from sealrun.cli.imports import imports
from sealrun.cli.output import emit


@imports.guided("import evals skills/tables my-study", "run {folder}")
def evals(
    source: Annotated[
        Path,
        typer.Argument(help="A skill's or a plug-in's folder, a file of its evals, or a promptfoo file."),
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new study's folder.")],
    cli: Annotated[
        str | None, typer.Option(help="The agent CLI. Default: the one that goes with --model or the source.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Use this live model. Default: a scripted one.")] = None,
    node_image: Annotated[
        str | None,
        typer.Option(metavar="IMAGE", help="An image with Node.js and Python, to run JavaScript asserts in."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write a skill's evals, a plug-in's cases or promptfoo's tests as a study."""
    from sealrun.cli.views.imported_evals import show_evals
    from sealrun.importers.evals.importer import Evals

    emit(api.studies.import_study(Evals(cli, model, node_image), [source], folder), as_json, show_evals)
