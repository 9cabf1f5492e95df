"""The commands that turn what other tools keep into a study."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.base.wording import first_few
from sealrun.cli import options
from sealrun.cli.guide import Next
from sealrun.errors import InputError

if TYPE_CHECKING:
    from rich.text import Text

    from sealrun.importers.harbor.importer import Imported


def harbor(
    source: Annotated[Path, typer.Argument(help="A Harbor task's folder, or a folder of them.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new study's folder.")],
    as_json: options.Json = False,
) -> None:
    """Write Harbor's task folders as a study, and name what cannot be carried over."""
    from sealrun.cli.output import emit
    from sealrun.importers.harbor.importer import import_harbor

    emit(import_harbor(source, folder), as_json, _show)


def history(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Histories, and then the study's folder.")
    ],
    listing: Annotated[bool, typer.Option("--list", help="List the questions, and write nothing.")] = False,
    pick: Annotated[list[str] | None, typer.Option(metavar="NAME:ID", help="Write this question.")] = None,
    sample: Annotated[int, typer.Option(min=0, help="Write this many questions, chosen by the seed.")] = 0,
    seed: Annotated[int, typer.Option(help="The sample's seed.")] = 1,
    match: Annotated[str, typer.Option(help="List or sample only questions with this text.")] = "",
    list_limit: Annotated[int, typer.Option(min=1, help="The most questions to list.")] = 1000,
    intake_arm: Annotated[
        list[str] | None, typer.Option(metavar="ARM", help="An arm with intake. By default pager-write.")
    ] = None,
    summary_chars: Annotated[int, typer.Option(min=1, help="The most characters of the summary.")] = 6000,
    recent: Annotated[int, typer.Option(min=0, max=100_000, help="How many recent messages.")] = 4,
    recent_chars: Annotated[int, typer.Option(min=1, help="The most characters of each.")] = 1200,
    archive: Annotated[int, typer.Option(min=0, max=100_000, help="How many pages before those.")] = 40,
    page_chars: Annotated[int, typer.Option(min=1, help="The most characters of a page's body.")] = 1800,
    page_summary_chars: Annotated[int, typer.Option(min=1, max=100_000, help="And of its summary.")] = 120,
    batches: Annotated[int, typer.Option(min=0, help="How many batches of intake. 0 for no intake.")] = 3,
    as_json: options.Json = False,
) -> Next:
    """Write questions from Codex, Claude Code or JSON Lines histories as tasks of the memory pilot."""
    from sealrun.cli.output import emit, say
    from sealrun.cli.views.imports import show_imported, show_listing
    from sealrun.importers.history.importer import Choice, import_histories, list_questions
    from sealrun.importers.history.questions import Limits

    *files, last = paths
    if listing:
        names_folder = files and (last.is_dir() or not (last.exists() or last.suffix))
        histories = files if names_folder else paths
        emit(list_questions(histories, match, list_limit), as_json, show_listing)
        return ["import", "history", *map(str, histories), "DIR", "--pick", "NAME:ID"]
    if not files:
        raise InputError(
            "Name the histories and then the study's folder, or give --list to see the questions."
        )
    limits = Limits(
        summary_chars=summary_chars,
        recent=recent,
        recent_chars=recent_chars,
        archive=archive,
        page_chars=page_chars,
        page_summary_chars=page_summary_chars,
        batches=batches,
    )
    choice = Choice(picks=tuple(pick or ()), sample=sample, seed=seed, match=match)
    imported = import_histories(files, last, choice, limits, intake_arm or ["pager-write"])
    emit(imported, as_json, show_imported)
    for each in (each for each in imported.histories if each.unreadable):
        say(
            f"warning: the tasks lack what {each.name} has in unreadable lines ({each.unreadable:,}).",
            "yellow",
        )
    return ["plan", str(last)]


def _show(imported: "Imported") -> Iterator["Text"]:
    from sealrun.report.content.text import counted
    from sealrun.report.terminal.drawing import plain

    count = len(imported.tasks)
    yield plain(f"Wrote {counted(count, 'task')} to {imported.study}.")
    yield from (plain(f"Skipped {name}: {why}", "yellow") for name, why in imported.skipped.items())
    yield plain("Not carried over:")
    for loss in imported.losses:
        which = first_few(loss.tasks, 5) if 0 < len(loss.tasks) < count else "every task"
        yield plain(f"  {which}: {loss.what}")
    yield plain("Set the actor and the arms in its study.yaml.")
