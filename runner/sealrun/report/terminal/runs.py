"""The list of a store's runs, in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.base.records import hex_of
from sealrun.report.content.inspection.runs import Listing
from sealrun.report.terminal.drawing import plain, table


def show_runs(listing: Listing) -> Iterator[RenderableType]:
    """What `list` prints: a row for each run, and then those that are damaged."""
    rows = [
        [
            run.run,
            run.study + (" (scripted model)" if run.scripted else ""),
            f"{run.created:%Y-%m-%d %H:%M}",
            run.state + (" trial" if run.diagnostic else ""),
            hex_of(run.bundle or "")[:12],
        ]
        for run in listing.runs
    ]
    if rows:
        yield table(["run", "study", "created (UTC)", "state", "bundle"], rows, labels=5)
    elif not listing.damaged:
        yield plain("This store has no runs yet.")
    yield from (plain(f"{run}: {why}", "red") for run, why in listing.damaged.items())
