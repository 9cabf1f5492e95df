"""What the user sees of a supervisor: progress as it works, and how it ended."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NoReturn

import typer
from rich.console import RenderableType

from sealrun.base.settings import read_settings
from sealrun.cli.guide import Next, command_line
from sealrun.cli.output import emit, err, say
from sealrun.cli.setup import open_catalog
from sealrun.cli.views.progress import Progress
from sealrun.errors import PAUSED, EvidenceError, NotReadyError
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.presented import present_results
from sealrun.report.content.text import SCRIPTED, counted
from sealrun.report.terminal.drawing import MOST_ROWS, plain, table
from sealrun.report.terminal.results import show_results
from sealrun.scoring.document import EpisodeResult, Results
from sealrun.supervisor.machine import Machine, open_machine
from sealrun.supervisor.running.assigned_blocks import AssignedBlocks
from sealrun.supervisor.running.chain_status import Forecast
from sealrun.supervisor.running.supervisor import Ended, Watcher


class Session:
    def __init__(self, store: str | None, as_json: bool, is_divided: bool = False) -> None:
        """A divided run is continued by the same command again, and not by `resume`."""
        self._store, self._as_json, self._is_divided = store, as_json, is_divided
        self._progress: Progress | None = None

    def do(self, operation: Callable[[Machine, Watcher], Ended], quietly: bool = False) -> Results:
        """Returns only if the run is sealed, or a shard has done its part."""
        # Until the supervisor sets its own handlers nothing has been started, so SIGTERM can be a Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with open_machine(read_settings(self._store), say) as machine:
                ended = operation(machine, self)
        except KeyboardInterrupt:
            say(f"Stopped, and nothing is lost.\nContinue with: {command_line(*sys.argv[1:])}")
            raise typer.Exit(PAUSED) from None
        finally:
            self._stop_progress()
        if ended.pause or not quietly:
            self._conclude(ended)
        if ended.pause:
            raise typer.Exit(PAUSED)
        return ended.document

    def began(self, document: Results, part: AssignedBlocks) -> None:
        chains = {chain.id for chain in part.chains}
        episodes = [episode for episode in document.everything() if episode.chain in chains]
        pending = sum(episode.status == "pending" for episode in episodes)
        model = ", with a scripted model" if document.scripted else ""
        name = f"{document.run}, {part.name}" if part.name else document.run
        say(f"Run {name}: {pending:,} of {counted(len(episodes), 'episode')} to do{model}.")
        self._progress = Progress(episodes, err)
        self._progress.start()

    def finished(self, episode: EpisodeResult) -> None:
        if self._progress:
            self._progress.finished(episode)

    def leave(self, ended: Ended) -> NoReturn:
        self._stop_progress()
        self._conclude(ended)
        sys.stdout.flush()
        os._exit(PAUSED)

    def _stop_progress(self) -> None:
        if self._progress:
            self._progress.stop()

    def _evidence(self, document: Results) -> Evidence | None:
        """None if the store is out of reach, which may be the very reason for a pause."""
        with suppress(NotReadyError, EvidenceError):
            return open_catalog(self._store).find(document.bundle or document.run)
        return None

    def _conclude(self, ended: Ended) -> None:
        document = ended.document
        emit(present_results(document, self._evidence(document)), self._as_json, show_results)
        again = partial(command_line, store=self._store)
        if ended.pause:
            same = command_line(*(word for word in sys.argv[1:] if word != "--new"))
            go_on = same if self._is_divided else again("resume", document.run)
            say(f"The run is paused: {ended.pause}\nContinue it with: {go_on}", "yellow")
            say(f"Or seal it as incomplete with: {again('abandon', document.run)} --reason TEXT")
        if document.abandoned is None and any(episode.status == "error" for episode in document.everything()):
            say(f"To run the errored episodes again: {again('retry', document.run)}")


def after_run(document: Results) -> Next:
    if document.bundle is None:
        return ["show", document.run]
    is_unjudged = any(episode.status == "answered" for episode in document.episodes)
    return ["review" if is_unjudged else "verify", document.run]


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
