"""A replay's findings, for a terminal."""

from collections.abc import Iterator

from rich.text import Text

from sealrun.api.checks import Difference, Replayed
from sealrun.base.wording import counted, first_few
from sealrun.report.content.text import SCRIPTED
from sealrun.report.terminal.diff import show_diff, show_patch
from sealrun.report.terminal.drawing import MOST_ROWS, plain


def show_replay(found: Replayed) -> Iterator[Text]:
    if found.ok:
        skipped = f", but {counted(len(found.not_replayable), 'call')} could not be replayed" * bool(
            found.not_replayable
        )
        yield plain(
            f"Run {found.run} replays with no difference{skipped}.",
            "bold yellow" if skipped else "bold green",
        )
    else:
        yield plain(
            f"Run {found.run} replays with {counted(len(found.differences), 'difference')}.", "bold red"
        )
    done = (
        counted(found.calls, "call"),
        counted(found.exchanges, "exchange"),
        counted(found.checks, "command check"),
    )
    yield plain(
        f"{', '.join(done)}; {found.identical_snapshots:,} of {found.snapshots:,} snapshots identical."
    )
    if found.equivalent_snapshots:
        yield plain(f"Another {found.equivalent_snapshots:,} differed only inside .git/index or __pycache__.")
    if found.unrepeated:
        yield plain(f"Not repeatable, as the study declares: {first_few(found.unrepeated, 5)}.", "yellow")
    if found.bundle is None:
        yield plain("The run is still open, so this covers only the calls made so far.", "yellow")
    for image in found.stand_ins:
        yield plain(f"The image differs: {image.used} stood in for {image.frozen}.", "yellow")
    for gap in found.not_replayable[:MOST_ROWS]:
        yield plain(f"{gap.call} is not replayable: {gap.reason}.", "yellow")
    for number, difference in enumerate(found.differences[:MOST_ROWS]):
        yield plain(f"{difference.call or 'results'}: {difference.detail}", "red")
        if number == 0:
            yield from _as_diff(difference)
    if max(len(found.differences), len(found.not_replayable)) > MOST_ROWS:
        yield plain("--json lists them all.")
    if found.scripted:
        yield plain(SCRIPTED, "bold yellow")


def _as_diff(difference: Difference) -> Iterator[Text]:
    if difference.patch:
        yield plain("--- recorded\n+++ replayed", "bold")
        yield from show_patch(difference.patch)
    if difference.files:
        yield from show_diff(difference.files)
