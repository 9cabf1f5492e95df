"""The commands that show runs and what their actors did. None needs Docker, a network or a key."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun import api
from sealrun.cli import options
from sealrun.cli.guide import Group, Next
from sealrun.cli.options import context_of
from sealrun.cli.output import console, emit, emit_results, require_met, say
from sealrun.errors import InputError

if TYPE_CHECKING:
    from sealrun.evidence.run_evidence import Evidence

group = Group("Read")

_SNAPSHOT = "A snapshot's digest, such as a call's `{}` in `show --json`."

_Baseline = Annotated[
    str | None,
    typer.Option(metavar="ARM", help="Compare the other arms with this one. It is marked as not planned."),
]


class Format(StrEnum):
    """The forms that `report` can write."""

    html = "html"
    md = "md"
    csv = "csv"
    atif = "atif"
    charts = "charts"


@group.guided("show latest")
def show(
    ref: options.Ref,
    is_whole: Annotated[
        bool, typer.Option("--all", help="Also every table, the statistics, the limitations and the digests.")
    ] = False,
    baseline: _Baseline = None,
    require_decision: options.RequireDecision = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Show a run's verdict, open or sealed. It is computed from the evidence each time."""
    if require_decision and baseline:
        raise InputError("The decision rule is about the study's own baseline. Leave --baseline out.")
    evidence = context_of(store).evidence(ref)
    if require_decision:
        api.plans.require_rule(evidence.study.manifest, can_have_reviews=True)
    document = api.results.show(evidence, baseline)
    emit_results(api.results.with_behaviour(evidence, document) if is_whole else document, as_json, is_whole)
    if require_decision:
        require_met(document.decision)
    if not document.bundle:
        return ["resume", document.run, "--dry-run"]
    verb, _, *rest = document.summary.next if document.summary else ("", "")
    if verb == "why" or (verb == "retry" and _is_own(ref, evidence)):
        return [verb, ref, *rest]
    return ["report", ref, "-o", "report.html", *_chosen(baseline)]


def _is_own(ref: str, evidence: "Evidence") -> bool:
    """An export and a publication can be read and replayed, and not continued."""
    from sealrun.evidence.exports import names_export

    return not (names_export(ref) or (evidence.bundle and evidence.bundle.published))


def _chosen(baseline: str | None) -> Next:
    return ["--baseline", baseline] if baseline else []


@group.guided("why latest tax")
def why(
    ref: options.Ref,
    task: Annotated[
        str | None, typer.Argument(metavar="[TASK]", help="A task's id, or an episode's for one repetition.")
    ] = None,
    baseline: _Baseline = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Show why the arms differ: what changed in behaviour, or one task's two transcripts side by side."""
    from sealrun.report.terminal.why import show_why_study, show_why_task

    evidence = context_of(store).evidence(ref)
    if task is not None:
        pair = api.results.why_task(evidence, task, baseline)
        emit(pair, as_json, show_why_task)
        return ["transcript", ref, pair.side_by_side.arm.episode]
    found = api.results.why(evidence, baseline)
    emit(found, as_json, show_why_study)
    words = ["why", ref, found.disagreements[0].task] if found.disagreements else ["show", ref, "--all"]
    return [*words, *_chosen(baseline)]


@group.guided("report latest -o report.html")
def report(
    ref: options.Ref,
    output: Annotated[
        str,
        typer.Option(
            "-o", "--output", metavar="PATH", help="A file, `-` for stdout, or for atif and charts a folder."
        ),
    ],
    chosen: Annotated[
        Format | None, typer.Option("--format", help="Default: by the suffix of PATH, else html.")
    ] = None,
    baseline: _Baseline = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Write a run's report, open or sealed. Its results are computed from the evidence each time."""
    from sealrun.base.wording import counted

    if output == "-" and as_json:
        raise InputError("`-o -` and --json both want stdout. Name a file with -o, or leave --json out.")
    context = context_of(store)
    evidence = context.evidence(ref)
    if output == "-":
        sys.stdout.buffer.write(api.reports.render(context, evidence, ref, chosen, baseline))
        sys.stdout.buffer.flush()
    else:
        done = api.reports.write(context, evidence, ref, output, chosen, baseline)
        emit(done, as_json, f"Wrote {done.path}: {counted(len(done.files), 'file')}, {done.size:,} bytes.")
    if evidence.bundle is None:
        return ["resume", evidence.run.id]
    if not _is_own(ref, evidence):
        return ["replay", ref]
    return ["publish", ref, "-o", f"{evidence.run.study}.zip"]


@group.guided("list --store s3://my-bucket/studies")
def list_(as_json: options.Json = False, store: options.Store = None) -> Next:
    """List the runs in the store."""
    from sealrun.report.terminal.runs import show_runs

    listed = api.results.list_runs(context_of(store))
    emit(listed, as_json, show_runs)
    return ["show", "latest"] if listed.runs else ["demo"]


@group.guided("view --port 8080")
def view(
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 picks a free one.")
    ] = 7325,
    store: options.Store = None,
) -> None:
    """Browse the store's runs in a web browser. It is read-only, and serves this machine alone."""
    from sealrun.viewer.server import serve

    serve(context_of(store), port, lambda address: print(address, flush=True))


@group.guided("transcript latest default/guided/1/tax", "events {ref} {episode}")
def transcript(
    ref: options.Ref,
    episode: Annotated[str, typer.Argument(metavar="EPISODE", help="An id, such as default/plain/1/rename.")],
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show one episode: its prompts, commands, responses, changed files, checks and judgments."""
    from sealrun.report.terminal.inspection import show_story

    emit(api.results.transcript(context_of(store).evidence(ref), episode), as_json, show_story)


@group.guided("compare their-study.zip latest", "report {second} -o report.html")
def compare(
    first: options.Ref, second: options.Ref, as_json: options.Json = False, store: options.Store = None
) -> None:
    """Set two runs side by side: their freezes, the models that answered, effects, and agreement by task."""
    from sealrun.report.terminal.two_runs import show_two_runs

    context = context_of(store)
    emit(api.results.compare(context.evidence(first), context.evidence(second)), as_json, show_two_runs)


@group.guided("events latest default/guided/1/tax", "writes {ref}")
def events(
    ref: options.Ref,
    wanted: Annotated[str, typer.Argument(metavar="ID", help="The id of a call or of an episode.")],
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show the messages, commands and file changes in the native trace of a call or an episode."""
    from sealrun.report.terminal.inspection import show_events

    emit(api.results.events(context_of(store).evidence(ref), wanted), as_json, show_events)


@group.guided("writes latest --path 'notes/*'", "transcript {ref} EPISODE")
def writes(
    ref: options.Ref,
    path: Annotated[
        str, typer.Option("--path", metavar="GLOB", help="Only these paths. `*` also matches `/`.")
    ] = "*",
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show where and when each chain wrote files, in its workspace and in HOME."""
    from sealrun.report.terminal.inspection import show_writes

    emit(api.results.writes(context_of(store).evidence(ref), path), as_json, show_writes)


@group.guided("diff latest sha256:BEFORE sha256:AFTER", "checkout {ref} {after} DIR")
def diff(
    ref: options.Ref,
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=_SNAPSHOT.format("workspace_before"))],
    after: Annotated[str, typer.Argument(metavar="AFTER", help=_SNAPSHOT.format("workspace"))],
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show how two snapshots differ, as a unified diff."""
    from sealrun.report.terminal.diff import show_diff

    found = api.results.diff(context_of(store).evidence(ref), before, after)
    if as_json or console(False).is_terminal:
        emit(found, as_json, show_diff)
    else:
        # The console would turn tabs into spaces, and the patch would no longer apply.
        for part in show_diff(found):
            typer.echo(part.plain.encode())


@group.guided("cat latest sha256:HEX > stdout.txt", "show {ref} --json")
def cat(ref: options.Ref, digest: options.ObjectDigest, store: options.Store = None) -> None:
    """Print the exact bytes of one object, such as a prompt or a call's stdout."""
    sys.stdout.buffer.writelines(api.results.cat(context_of(store).evidence(ref), digest))
    sys.stdout.buffer.flush()


@group.guided("checkout latest sha256:HEX workspace", "writes {ref}")
def checkout(
    ref: options.Ref,
    digest: options.ObjectDigest,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    store: options.Store = None,
) -> None:
    """Write a snapshot out as a folder."""
    for path in api.results.checkout(context_of(store).evidence(ref), digest, folder):
        say(f"{path} is a special file: it is listed in the snapshot, and was not created.")
