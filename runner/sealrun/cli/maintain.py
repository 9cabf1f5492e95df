"""The commands that test this machine and an adapter, and clear up after crashes."""

from pathlib import Path
from typing import Annotated

import typer

from sealrun import api
from sealrun.cli import options
from sealrun.cli.guide import Group, Next
from sealrun.cli.options import context_of
from sealrun.cli.output import emit, say

group = Group("Maintain")


@group.guided("doctor my-study", "demo")
def doctor(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY]", help="Also test this study's keys and CLIs.")
    ] = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next | None:
    """Test the engine, mounts, gateway, store and keys, and name each remedy. Contacts no provider."""
    from sealrun.cli.views.upkeep import show_diagnosis

    diagnosis = api.upkeep.doctor(context_of(store), study)
    emit(diagnosis, as_json, show_diagnosis)
    if not diagnosis.ok:
        failed = [finding.requirement for finding in diagnosis.findings if finding.status == "failed"]
        say(f"Not ready: {', '.join(failed)}.", "red")
        raise typer.Exit(diagnosis.exit_code)
    return ["run", str(study)] if study else None


@group.guided("clean --dry-run", "list")
def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would be removed.")] = False,
    images: Annotated[
        bool, typer.Option("--images", help="Also the images that only its sealed runs need.")
    ] = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Remove this store's leftover containers and scratch folders. Evidence that is not stored yet stays."""
    from sealrun.cli.views.upkeep import show_cleaned, why_kept

    cleaned = api.upkeep.clean(context_of(store), dry_run, images)
    emit(cleaned, as_json, show_cleaned)
    for line in why_kept(cleaned, store):
        say(line, "yellow")


@group.guided("conform copilot", "list")
def conform(
    target: Annotated[
        str,
        typer.Argument(metavar="CLI|STUDY", help="A CLI's name, or a study whose actor and image to use."),
    ],
    version: Annotated[
        str | None, typer.Option("--cli-version", metavar="V", help="Another version of the CLI.")
    ] = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Test what sealrun can do with an agent CLI, on a scripted model. Exits 1 if a point fails."""
    from sealrun.cli.views.upkeep import show_conformance
    from sealrun.conformance.suite import conform

    found = conform(context_of(store), target, version)
    emit(found, as_json, show_conformance)
    if not found.ok:
        raise typer.Exit(1)
