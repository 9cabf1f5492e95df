"""The commands that read a store. None needs Docker, a network or a key."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sealrun.cli import options
from sealrun.cli.deciding import RequireDecision, require_met, require_rule
from sealrun.cli.guide import Next
from sealrun.errors import InputError


def list_(as_json: options.Json = False, store: options.Store = None) -> Next:
    """List the runs in the store."""
    from sealrun.cli.output import emit
    from sealrun.cli.setup import open_catalog
    from sealrun.report.content.inspection.runs import list_runs
    from sealrun.report.terminal.runs import show_runs

    listed = list_runs(open_catalog(store))
    emit(listed, as_json, show_runs)
    return ["show", "latest"] if listed.runs else ["demo"]


def show(
    ref: options.Ref,
    require_decision: RequireDecision = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Show a run's results, open or sealed. They are computed from the evidence each time."""
    from sealrun.cli.output import emit
    from sealrun.cli.setup import open_evidence
    from sealrun.report.content.presented import present
    from sealrun.report.terminal.results import show_results

    evidence = open_evidence(ref, store)
    if require_decision:
        require_rule(evidence.study.manifest, can_have_reviews=True)
    document = present(evidence)
    emit(document, as_json, show_results)
    if require_decision:
        require_met(document.decision)
    return ["report", ref, "-o", "report.html"] if document.bundle else ["resume", document.run, "--dry-run"]


def cat(ref: options.Ref, digest: options.ObjectDigest, store: options.Store = None) -> None:
    """Print the exact bytes of one object, such as a prompt or a call's stdout."""
    from sealrun.cli.setup import open_evidence, read_digest

    evidence = open_evidence(ref, store)
    sys.stdout.buffer.writelines(evidence.objects.stream(read_digest(evidence, digest)))
    sys.stdout.buffer.flush()


def checkout(
    ref: options.Ref,
    digest: options.ObjectDigest,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    store: options.Store = None,
) -> None:
    """Write a snapshot out as a folder."""
    from sealrun.cli.output import say
    from sealrun.cli.setup import open_evidence, read_snapshot
    from sealrun.store.snapshots.checkout import checkout as write_out

    evidence = open_evidence(ref, store)
    snapshot = read_snapshot(evidence, digest)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Name a new or empty folder.")
    for path in write_out(evidence.objects, snapshot, folder):
        say(f"{path} is a special file: it is listed in the snapshot, and was not created.")
