"""The command that clears up after crashes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.cli.guide import command_line

if TYPE_CHECKING:
    from rich.text import Text

    from sealrun.supervisor.upkeep.clean import Cleaned, Kept


def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would be removed.")] = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Remove this store's leftover containers and scratch folders. Evidence that is not stored yet stays."""
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import emit, say
    from sealrun.supervisor.machine import open_machine
    from sealrun.supervisor.upkeep.clean import clean as remove_leftovers

    with open_machine(read_settings(store), say) as machine:
        cleaned = remove_leftovers(machine, dry_run)
    emit(cleaned, as_json, _show)
    for kept in cleaned.kept:
        say(_why(kept, store), "yellow")


def _show(cleaned: "Cleaned") -> Iterator["Text"]:
    from sealrun.report.terminal.drawing import plain

    verb = "Would remove" if cleaned.dry_run else "Removed"
    yield from (plain(f"{verb} the {leftover.kind} {leftover.name}") for leftover in cleaned.removed)
    if not cleaned.removed:
        yield plain("Nothing to remove.")


def _why(kept: "Kept", store: str | None) -> str:
    resume = command_line("resume", kept.run, store=store)
    return {
        "supervised": f"Skipped run {kept.run}: a supervisor is working on it.",
        "unstored": f"Kept call {kept.detail} of run {kept.run}: it has no receipt yet. "
        f"Store it with: {resume}",
        "unknown": f"Kept {kept.detail} of run {kept.run}: this store does not hold its evidence. "
        "If a copy of the store ran the call, resume the run there. Otherwise remove it yourself.",
        "damaged": f"Skipped run {kept.run}: {kept.detail}",
    }[kept.reason]
