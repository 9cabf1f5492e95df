"""The commands that plan and run a study. Each imports what it needs, so that --help stays quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options

if TYPE_CHECKING:
    from sealrun.study.loading import Study
    from sealrun.supervisor.supervise import Ended

PAUSED = 4


def plan(study: options.Study, as_json: options.Json = False, store: options.Store = None) -> None:
    """Validate a study, and show its schedule and the most calls that it can make. Needs no Docker."""
    from sealrun.cli.output import emit
    from sealrun.report.plan import make_plan, show_plan

    emit(make_plan(_load(study)), as_json, show_plan)


def run(
    study: options.Study,
    jobs: options.Jobs = None,
    new: Annotated[bool, typer.Option("--new", help="Start another run, even if one is open.")] = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Freeze a study if need be, run it and seal it. Continues the study's open run if it has one."""
    _conclude(_run(study, jobs, new, store), as_json, store)


def resume(
    ref: options.Ref,
    jobs: options.Jobs = None,
    trust: Annotated[bool, typer.Option("--trust", help="Allow a freeze that was made elsewhere.")] = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Continue an open run from its frozen copy."""
    from sealrun.cli.output import say
    from sealrun.cli.progress import RunProgress
    from sealrun.cli.setup import open_catalog, read_settings
    from sealrun.supervisor.machine import open_machine
    from sealrun.supervisor.supervise import resume_run

    evidence = open_catalog(store).find(ref)
    with open_machine(read_settings(store), say) as machine, RunProgress() as progress:
        ended = resume_run(machine, evidence, progress, jobs, trust)
    _conclude(ended, as_json, store)


def demo(jobs: options.Jobs = None, as_json: options.Json = False, store: options.Store = None) -> None:
    """Run a bundled study on the real Codex CLI with a scripted model, verify it and show the result."""
    from sealrun.bundled import folder
    from sealrun.cli.output import emit, err
    from sealrun.cli.setup import open_catalog
    from sealrun.report.verdict import show_verdict
    from sealrun.report.writes import find_writes, show_writes
    from sealrun.verify.bundle import verify

    ended = _run(folder("manifests") / "retention", jobs, False, store)
    _conclude(ended, as_json, store)
    catalog = open_catalog(store)
    if not as_json:
        emit(find_writes(catalog.find(ended.document.run), ended.document), False, show_writes)
    verdict = verify(catalog, ended.document.run)
    for line in show_verdict(verdict):
        err.print(line, soft_wrap=True)
    raise typer.Exit(0 if verdict.ok else 1)


def _load(path: Path) -> "Study":
    from sealrun.cli.output import say
    from sealrun.study.loading import load_study

    study = load_study(path)
    for warning in study.warnings:
        say(f"warning: {warning}", "yellow")
    return study


def _run(path: Path, jobs: int | None, new: bool, store: str | None) -> "Ended":
    from sealrun.cli.output import say
    from sealrun.cli.progress import RunProgress
    from sealrun.cli.setup import read_settings
    from sealrun.supervisor.machine import open_machine
    from sealrun.supervisor.supervise import run_study

    study = _load(path)
    with open_machine(read_settings(store), say) as machine, RunProgress() as progress:
        return run_study(machine, study, progress, jobs, new)


def _conclude(ended: "Ended", as_json: bool, store: str | None) -> None:
    import shlex

    from sealrun.cli.output import emit, say
    from sealrun.report.terminal import show_results

    emit(ended.document, as_json, show_results)
    if ended.pause:
        command = shlex.join(
            ["sealrun", "resume", ended.document.run, *(["--store", store] if store else [])]
        )
        say(f"The run is paused: {ended.pause}\nContinue it with: {command}", "yellow")
        raise typer.Exit(PAUSED)
