"""The command that tests this machine."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.cli.guide import Next

if TYPE_CHECKING:
    from rich.text import Text

    from sealrun.supervisor.upkeep.doctor import Diagnosis

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def doctor(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY]", help="Also test this study's keys and CLIs.")
    ] = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next | None:
    """Test the engine, mounts, gateway, store and keys, and name each remedy. Contacts no provider."""
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import emit, say
    from sealrun.supervisor.upkeep.doctor import diagnose

    diagnosis = diagnose(read_settings(store), study, say)
    emit(diagnosis, as_json, _show)
    if not diagnosis.ok:
        failed = [finding.requirement for finding in diagnosis.findings if finding.status == "failed"]
        say(f"Not ready: {', '.join(failed)}.", "red")
        raise typer.Exit(diagnosis.exit_code)
    return ["run", str(study)] if study else None


def _show(diagnosis: "Diagnosis") -> Iterator["Text"]:
    """Not a table, whose wrapping would break a remedy that is to be copied."""
    from sealrun.report.terminal.drawing import plain

    for finding in diagnosis.findings:
        status = plain(f"{finding.status:9}", _STYLES[finding.status])
        detail = finding.detail.replace("\n", "\n" + " " * 18)
        yield plain("") + status + plain(f"{finding.requirement:9}{detail}")
