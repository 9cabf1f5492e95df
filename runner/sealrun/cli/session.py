"""What the user sees of a supervisor: progress as it works, and how it ended."""

import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NoReturn

import typer
from rich.console import RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from sealrun.cli.output import emit, err, say
from sealrun.cli.setup import open_catalog, read_settings
from sealrun.errors import EvidenceError, NotReadyError
from sealrun.evidence.reading import Evidence
from sealrun.report.presented import present_results
from sealrun.report.tables import table
from sealrun.report.terminal import MOST_ROWS, show_results, status_of
from sealrun.report.text import SCRIPTED, counted, plain
from sealrun.scoring.document import EpisodeResult, Results
from sealrun.supervisor.machine import Machine, open_machine
from sealrun.supervisor.parts import Part
from sealrun.supervisor.supervise import Ended, Watcher
from sealrun.supervisor.survey import Forecast

PAUSED = 4


class Session:
    def __init__(self, store: str | None, as_json: bool) -> None:
        self._store, self._as_json = store, as_json
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._bar = Progress(*columns, console=err, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("")

    def do(self, operation: Callable[[Machine, Watcher], Ended], quietly: bool = False) -> Results:
        """Returns only if the run is sealed, or a shard has done its part."""
        # Until the supervisor sets its own handlers nothing has been started, so SIGTERM can be a Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with open_machine(read_settings(self._store), say) as machine:
                ended = operation(machine, self)
        except KeyboardInterrupt:
            say(f"Stopped, and nothing is lost.\nContinue with: {shlex.join(['sealrun', *sys.argv[1:]])}")
            raise typer.Exit(PAUSED) from None
        finally:
            self._bar.live.stop()
        if ended.pause or not quietly:
            self._conclude(ended)
        if ended.pause:
            raise typer.Exit(PAUSED)
        return ended.document

    def began(self, document: Results, part: Part) -> None:
        chains = {chain.id for chain in part.chains}
        episodes = [episode for episode in document.everything() if episode.chain in chains]
        pending = sum(episode.status == "pending" for episode in episodes)
        model = ", with a scripted model" if document.scripted else ""
        name = f"{document.run}, {part.name}" if part.name else document.run
        say(f"Run {name}: {pending:,} of {counted(len(episodes), 'episode')} to do{model}.")
        self._bar.update(self._task, total=len(episodes), completed=len(episodes) - pending)
        if err.is_terminal:
            self._bar.start()

    def finished(self, episode: EpisodeResult) -> None:
        self._bar.advance(self._task)
        err.print(Text.assemble(plain(episode.id), " ", status_of(episode)), soft_wrap=True)

    def leave(self, ended: Ended) -> NoReturn:
        self._bar.live.stop()
        self._conclude(ended)
        sys.stdout.flush()
        os._exit(PAUSED)

    def _evidence(self, document: Results) -> Evidence | None:
        """None if the store is out of reach, which may be the very reason for a pause."""
        with suppress(NotReadyError, EvidenceError):
            return open_catalog(self._store).find(document.bundle or document.run)
        return None

    def _conclude(self, ended: Ended) -> None:
        document = ended.document
        emit(present_results(document, self._evidence(document)), self._as_json, show_results)
        where = shlex.join([document.run, *(["--store", self._store] if self._store else [])])
        if ended.pause:
            is_divided = any(word.startswith(("--shard", "--cluster")) for word in sys.argv)
            again = shlex.join(w for w in sys.argv[1:] if w != "--new") if is_divided else f"resume {where}"
            say(f"The run is paused: {ended.pause}\nContinue it with: sealrun {again}", "yellow")
            say(f"Or seal it as incomplete with: sealrun abandon {where} --reason TEXT")
        if document.abandoned is None and any(episode.status == "error" for episode in document.everything()):
            say(f"To run the errored episodes again: sealrun retry {where}")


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
