"""The progress and the outcome of `push` and `pull`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import filesize
from rich.progress import Progress, TaskID
from rich.text import Text

from sealrun.api.sharing import Transfer
from sealrun.cli.output import console, say
from sealrun.report.terminal.drawing import plain


@contextmanager
def transfer_progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each stage on a terminal, and a line for each quarter of it in a log."""
    tasks: dict[str, TaskID] = {}
    quarters: dict[str, int] = {}
    bars = Progress(console=console(True), transient=True)

    def draw(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], completed=done)

    def log(stage: str, done: int, total: int) -> None:
        if (quarter := 4 * done // max(total, 1)) > quarters.get(stage, 0):
            quarters[stage] = quarter
            say(f"{stage}: {filesize.decimal(done)} of {filesize.decimal(total)}")

    if bars.console.is_interactive:
        with bars:
            yield draw
    else:
        yield log


def show_transfer(done: Transfer) -> Iterator[Text]:

    yield plain(
        f"Copied {done.copied:,} of {done.objects:,} objects ({filesize.decimal(done.copied_bytes)}) "
        f"to {done.target}, and checked them all."
    )
    yield from (plain(f"Repaired {digest}") for digest in done.repaired)
    yield plain(f"Bundle {done.bundle}" + (f" of run {done.run}" if done.run_resolves else ""))
