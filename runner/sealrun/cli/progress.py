"""Shows a run as it goes: a bar in a terminal, and one line for each episode."""

from types import TracebackType

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from sealrun.cli.output import err, say
from sealrun.report.terminal import status_of
from sealrun.report.text import counted, plain
from sealrun.scoring.document import EpisodeResult, Results


class RunProgress:
    def __init__(self) -> None:
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._bar = Progress(
            *columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False
        )
        self._task = self._bar.add_task("", visible=False)

    def __enter__(self) -> "RunProgress":
        self._bar.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def began(self, document: Results) -> None:
        total = len(document.everything())
        pending = sum(episode.status == "pending" for episode in document.everything())
        model = ", with a scripted model" if document.scripted else ""
        say(f"Run {document.run}: {pending:,} of {counted(total, 'episode')} to do{model}.")
        self._bar.update(self._task, total=total, completed=total - pending, visible=True)

    def finished(self, episode: EpisodeResult) -> None:
        self._bar.advance(self._task)
        err.print(Text.assemble(plain(episode.id), " ", status_of(episode)), soft_wrap=True)
