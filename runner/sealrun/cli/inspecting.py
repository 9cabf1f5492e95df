"""The commands that show what an actor did. None needs Docker, a network or a key."""

from typing import Annotated

import typer

from sealrun.cli import options

_SNAPSHOT = "A snapshot's digest, such as a call's `{}` in `show --json`."


def diff(
    ref: options.Ref,
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=_SNAPSHOT.format("workspace_before"))],
    after: Annotated[str, typer.Argument(metavar="AFTER", help=_SNAPSHOT.format("workspace"))],
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show how two snapshots differ, as a unified diff."""
    from sealrun.cli.output import emit, out
    from sealrun.cli.setup import open_evidence, read_snapshot
    from sealrun.report.terminal.diff import show_diff
    from sealrun.scoring.diff import diff_snapshots

    evidence = open_evidence(ref, store)
    found = diff_snapshots(evidence.objects, read_snapshot(evidence, before), read_snapshot(evidence, after))
    if as_json or out.is_terminal:
        emit(found, as_json, show_diff)
    else:
        # The console would turn tabs into spaces, and the patch would no longer apply.
        for part in show_diff(found):
            typer.echo(part.plain.encode())


def writes(
    ref: options.Ref,
    path: Annotated[
        str, typer.Option("--path", metavar="GLOB", help="Only these paths. `*` also matches `/`.")
    ] = "*",
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show where and when each chain wrote files."""
    from sealrun.cli.output import emit
    from sealrun.cli.setup import open_evidence
    from sealrun.report.content.inspection.writes import find_writes
    from sealrun.report.terminal.inspection import show_writes
    from sealrun.scoring.results import results

    evidence = open_evidence(ref, store)
    emit(find_writes(evidence, results(evidence), path), as_json, show_writes)


def events(
    ref: options.Ref,
    wanted: Annotated[str, typer.Argument(metavar="ID", help="The id of a call or of an episode.")],
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show the messages, commands and file changes in the native trace of a call or an episode."""
    from sealrun.cli.output import emit
    from sealrun.cli.setup import open_evidence
    from sealrun.report.content.inspection.events import find_events
    from sealrun.report.terminal.inspection import show_events

    emit(find_events(open_evidence(ref, store), wanted), as_json, show_events)


def transcript(
    ref: options.Ref,
    episode: Annotated[str, typer.Argument(metavar="EPISODE", help="An id, such as default/plain/1/rename.")],
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show one episode: its prompts, commands, responses, workspace changes, checks and judgments."""
    from sealrun.cli.output import emit
    from sealrun.cli.setup import open_evidence
    from sealrun.report.content.inspection import transcripts
    from sealrun.report.content.inspection.transcripts import story
    from sealrun.report.content.presented import present
    from sealrun.report.terminal.inspection import show_story

    evidence = open_evidence(ref, store)
    told = transcripts.transcript(evidence, episode)
    emit(story(present(evidence), told), as_json, show_story)


def compare(
    first: options.Ref, second: options.Ref, as_json: options.Json = False, store: options.Store = None
) -> None:
    """Set two runs side by side: their freezes, the models that answered, effects, and agreement by task."""
    from sealrun.cli.output import emit
    from sealrun.cli.setup import open_evidence
    from sealrun.report.content.inspection.two_runs import two_runs
    from sealrun.report.terminal.runs import show_two_runs

    emit(two_runs(open_evidence(first, store), open_evidence(second, store)), as_json, show_two_runs)
