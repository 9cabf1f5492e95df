"""The commands that turn what other tools keep into a study."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options

if TYPE_CHECKING:
    from rich.text import Text

    from sealrun.importers.harbor import Imported

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Make a study from another tool's files.")


@app.command()
def harbor(
    source: Annotated[Path, typer.Argument(help="A Harbor task's folder, or a folder of them.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new study's folder.")],
    as_json: options.Json = False,
) -> None:
    """Write Harbor's task folders as a study, and name what cannot be carried over."""
    from sealrun.cli.output import emit
    from sealrun.importers.harbor import import_harbor

    emit(import_harbor(source, folder), as_json, _show)


def _show(imported: "Imported") -> Iterator["Text"]:
    from sealrun.report.text import plain

    count = len(imported.tasks)
    yield plain(f"Wrote {count} task{'s' * (count != 1)} to {imported.study}.")
    yield from (plain(f"Skipped {name}: {why}", "yellow") for name, why in imported.skipped.items())
    yield plain("Not carried over:")
    for loss in imported.losses:
        more = f" and {len(loss.tasks) - 5} more" if len(loss.tasks) > 5 else ""
        which = ", ".join(loss.tasks[:5]) + more if 0 < len(loss.tasks) < count else "every task"
        yield plain(f"  {which}: {loss.what}")
    yield plain(f"Set the actor and the arms in its study.yaml, then: sealrun validate {imported.study}")
