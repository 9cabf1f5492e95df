"""The command that shows sealrun at work, with no key and no study of one's own."""

from typing import TYPE_CHECKING

import typer

from sealrun.cli import options
from sealrun.cli.guide import Next, command_line
from sealrun.errors import NoEngineError, NotReadyError

if TYPE_CHECKING:
    from sealrun.evidence.run_evidence import Evidence


def demo(jobs: options.Jobs = None, as_json: options.Json = False, store: options.Store = None) -> Next:
    """Run a bundled study on the real Codex CLI with a scripted model; review, audit and verify it.

    With no container engine it runs nothing, and verifies and shows a bundle that comes with sealrun.
    """
    from sealrun.base.bundled import reference_bundle
    from sealrun.cli.output import say
    from sealrun.cli.setup import open_evidence
    from sealrun.runtime.engine.docker_engine import Engine

    try:
        Engine.connect().close()
    except NoEngineError as error:
        say(f"{error}\nUntil then, here is the auditor's half, which needs no engine.", "yellow")
        ref = str(reference_bundle())
        _show_and_verify(open_evidence(ref, None), as_json)
        say("Nothing was run. These results are of a bundle that comes with sealrun.", "bold yellow")
    else:
        ref = _run_and_judge(jobs, as_json, store)
        _show_and_verify(open_evidence(ref, store), as_json)
    return ["report", ref, "-o", "report.html"]


def _run_and_judge(jobs: int | None, as_json: bool, store: str | None) -> str:
    from sealrun.base.bundled import folder
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import say
    from sealrun.cli.session import Session
    from sealrun.cli.setup import open_catalog, read_study
    from sealrun.review.operations import Request, review
    from sealrun.supervisor.calls.scratch import Scratch
    from sealrun.supervisor.operations import run_study

    study, session = read_study(folder("manifests") / "retention"), Session(store, as_json)
    run = session.do(
        lambda machine, watcher: run_study(machine, study, watcher, jobs, False), quietly=True
    ).run
    catalog, scratch = open_catalog(store), Scratch(read_settings(store).scratch)
    for request in (Request("review"), Request("audit")):
        if pause := review(catalog, scratch, run, request, say).pause:
            again = command_line(request.kind, run, store=store)
            raise NotReadyError(f"The {request.kind} is paused: {pause}. Go on with: {again}")
    return run


def _show_and_verify(evidence: "Evidence", as_json: bool) -> None:
    from sealrun.cli.output import emit, err, say
    from sealrun.report.content.inspection.writes import find_writes
    from sealrun.report.content.presented import present
    from sealrun.report.terminal.inspection import show_writes
    from sealrun.report.terminal.results import show_results
    from sealrun.report.terminal.verification import show_verdict
    from sealrun.verify.bundle import verify_evidence

    document = present(evidence)
    emit(document, as_json, show_results)
    if not as_json:
        emit(find_writes(evidence, document), False, show_writes)
    verdict = verify_evidence(evidence)
    for line in show_verdict(verdict):
        err.print(line, soft_wrap=True)
    if not verdict.ok:
        raise typer.Exit(1)
    if document.answer:
        say(document.answer, "bold")
