"""`sealrun import history`."""

from pathlib import Path
from typing import Annotated

import typer

from sealrun import api
from sealrun.cli import options
from sealrun.cli.guide import Next
from sealrun.cli.imports import imports
from sealrun.cli.output import emit, say
from sealrun.errors import InputError


@imports.guided("import history chats.jsonl my-study --sample 9")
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
    from sealrun.cli.views.imports import show_histories, show_listing
    from sealrun.importers.history.importer import Choice, Histories
    from sealrun.importers.history.questions import Limits

    *files, last = paths
    if listing:
        names_folder = files and (last.is_dir() or not (last.exists() or last.suffix))
        histories = files if names_folder else paths
        emit(api.studies.list_questions(histories, match, list_limit), as_json, show_listing)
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
    imported = api.studies.import_study(Histories(choice, limits, intake_arm or ["pager-write"]), files, last)
    emit(imported, as_json, show_histories)
    for each in (each for each in imported.histories if each.unreadable):
        say(f"warning: the tasks lack what {each.name} has in unreadable lines ({each.unreadable:,}).")
    return ["plan", str(last)]
