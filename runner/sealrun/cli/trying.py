"""The commands that try a study out before it is paid for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.errors import InputError

if TYPE_CHECKING:
    from rich.console import RenderableType

    from sealrun.supervisor.freezing.validate import Validation

_UNPROVED_SHOWN = 3


def validate(
    study: options.Study,
    arm: Annotated[str | None, typer.Option(help="Whose workspaces to use. Default: the baseline.")] = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show that each task's checks pass with its reference solution and fail without it. Asks no model."""
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import read_study
    from sealrun.supervisor.freezing import validate as solutions
    from sealrun.supervisor.machine import open_machine
    from sealrun.supervisor.running.run_choice import frozen_copy

    loaded = read_study(study)
    arms = list(loaded.manifest.arms)
    if arm is not None and arm not in arms:
        raise InputError(f"The study has no arm {arm}. Name one of {', '.join(arms)}.")
    with open_machine(read_settings(store), say) as machine:
        frozen = frozen_copy(machine, loaded)
        found = solutions.validate(machine, frozen, arm or loaded.manifest.baseline_arm, jobs)
    emit(found, as_json, _show_validation)
    if not found.ok:
        raise typer.Exit(1)


def trial(
    study: options.Study,
    blocks: Annotated[int | None, typer.Option(min=1, help="How many blocks. Default: 3.")] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A block with this task. May be repeated.")
    ] = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Run a few blocks as a diagnostic, and estimate the whole study's tokens, cost and time."""
    from sealrun.cli.session import Session
    from sealrun.cli.setup import read_study
    from sealrun.supervisor.operations import run_trial

    loaded = read_study(study)
    Session(store, as_json).do(
        lambda machine, watcher: run_trial(machine, loaded, watcher, jobs, blocks, task or [])
    )


def _show_validation(found: "Validation") -> Iterator["RenderableType"]:
    from sealrun.report.content.text import counted
    from sealrun.report.terminal.drawing import plain, table
    from sealrun.supervisor.freezing.validate import Attempt

    def cell(attempt: Attempt | None) -> str:
        failed = [name for name, held in attempt.checks.items() if not held] if attempt else []
        return "" if attempt is None else f"fails {', '.join(failed)}" if failed else "passes"

    if not found.tasks:
        yield plain("No task has a check, so there is nothing to validate.")
        return
    rows = [[proof.task, cell(proof.unsolved), cell(proof.solved), proof.verdict] for proof in found.tasks]
    yield table(
        ["task", "unsolved", "with its solution", "verdict"], rows, labels=4, title=f"In arm {found.arm}"
    )
    unproved = [proof for proof in found.tasks if proof.verdict == "no solution"]
    faulty = [proof for proof in found.tasks if proof.verdict in ("solution fails", "cannot run")]
    for proof in (*faulty, *unproved[:_UNPROVED_SHOWN]):
        for name, text in ((proof.solved and proof.solved.output) or proof.unsolved.output).items():
            yield plain(f"{proof.task}, {name}:\n{text}\n")
    if unproved:
        yield plain(
            f"With no solution, the checks of {counted(len(unproved), 'task')} were only seen to fail. Read "
            "why (--json has every output), or add a solution to show that they can pass."
        )
    if len(unproved) < len(found.tasks):
        sound = sum(proof.verdict == "sound" for proof in found.tasks)
        style = "bold green" if found.ok else "bold red"
        yield plain(f"{sound} of {counted(len(found.tasks), 'task')} shown to be sound.", style)
