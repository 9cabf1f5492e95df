"""What `resume` would do, and what `validate` has shown."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.api.freezes import Attempt, Validation
from sealrun.api.runs import Forecast
from sealrun.base.wording import counted
from sealrun.report.content.text import SCRIPTED
from sealrun.report.terminal.drawing import MOST_ROWS, plain, table
from sealrun.study.measures import REWARD

_UNPROVED_SHOWN = 3


def show_forecast(forecast: Forecast) -> Iterator[RenderableType]:
    if forecast.state == "sealed":
        yield plain(f"Run {forecast.run} is sealed, so nothing would happen.")
        return
    yield plain(f"Run {forecast.run} has {counted(forecast.pending, 'episode')} to finish before its seal.")
    rows = [[found.action, found.call, found.why] for found in forecast.actions]
    if rows:
        yield table(["would", "call", "because"], rows[:MOST_ROWS], labels=3)
    if len(rows) > MOST_ROWS:
        yield plain(f"--json lists all {len(rows):,} chains.")
    if forecast.scripted:
        yield plain(SCRIPTED, "bold yellow")


def show_validation(found: Validation) -> Iterator[RenderableType]:

    def cell(attempt: Attempt | None) -> str:
        if attempt is None:
            return ""
        failed = [name for name, held in attempt.checks.items() if not held]
        if None in attempt.checks.values():
            return "no answer"
        if REWARD in attempt.rewards:
            return f"{'fails' if failed else 'passes'}, reward {attempt.rewards[REWARD]:g}"
        return f"fails {', '.join(failed)}" if failed else "passes"

    if not found.tasks:
        yield plain("No task has a check that can be tried without a model.")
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
    if found.network:
        entries = ", ".join(f'"{each}"' if ":" in each else each for each in found.network)
        yield plain(
            f"Some downloads were refused. To allow them, add to `environment.network`: [{entries}]", "yellow"
        )
    yield from (plain(f"Left out {task}: {why}", "yellow") for task, why in found.left_out.items())
    if len(unproved) < len(found.tasks):
        sound = sum(proof.verdict == "sound" for proof in found.tasks)
        style = "bold green" if found.ok else "bold red"
        yield plain(f"{sound} of {counted(len(found.tasks), 'task')} shown to be sound.", style)
