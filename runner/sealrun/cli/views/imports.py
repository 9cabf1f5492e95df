"""What an importer found, wrote and could not carry over."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from rich.text import Text

from sealrun.base.wording import all_of, counted, first_few
from sealrun.importers.harbor.importer import ImportedTasks
from sealrun.importers.history.importer import ImportedHistories, Listing
from sealrun.importers.history.questions import HistoryFacts
from sealrun.importers.interface import Imported, Loss
from sealrun.importers.question_sets.study import ImportedQuestions
from sealrun.report.terminal.drawing import plain


def show_imported(imported: Imported[Any]) -> Iterator[Text]:
    yield plain(f"Wrote {counted(len(imported.tasks), 'task')} to {imported.study}.")
    yield from not_carried_over(imported)
    yield plain("Set the actor and the arms in its study.yaml.")


def show_questions(imported: ImportedQuestions) -> Iterator[Text]:
    histories = f"{imported.histories:,} {'history' if imported.histories == 1 else 'histories'}"
    yield plain(f"Wrote {counted(len(imported.tasks), 'question')} on {histories} to {imported.study}.")
    yield from not_carried_over(imported)
    yield plain("Its arms are no-memory, whole-history and notes-file. Add your own in its study.yaml.")
    yield plain(f"Each arm that writes a memory makes {counted(imported.sessions, 'call')} to do so.")


def show_harbor(imported: ImportedTasks) -> Iterator[Text]:
    yield plain(f"Wrote {counted(len(imported.tasks), 'task')} to {imported.study}.")
    yield from not_carried_over(imported)
    needs = ", ".join(imported.needs)
    if imported.network == "any":
        yield plain("Each task may reach any public host, unless its own settings say less.")
    elif imported.network == "needed":
        yield plain(f"Each task may reach what it needs ({needs or 'nothing'}), and its agent apt and pypi.")
    elif needs:
        yield plain(f"The study has no network, and its tasks need {needs}.", "yellow")
        yield plain("List those under `environment.network`, or import again with --network needed.")
    else:
        yield plain("The study has no network. Under Harbor an agent has all of it, as with --network any.")


def not_carried_over(imported: Imported[Any]) -> Iterator[Text]:
    yield from _skipped(imported.skipped)
    yield from show_losses(imported.losses, len(imported.tasks))


def show_losses(losses: Sequence[Loss], tasks: int) -> Iterator[Text]:
    if losses:
        yield plain("Not carried over:")
    for loss in losses:
        which = first_few(loss.tasks, 5) if 0 < len(loss.tasks) < tasks else "every task"
        yield plain(f"  {which}: {loss.what}")


def _skipped(reasons: dict[str, str]) -> Iterator[Text]:
    return (plain(f"Skipped {name}: {why}", "yellow") for name, why in reasons.items())


def show_listing(listing: Listing) -> Iterator[Text]:
    for history in listing.histories:
        yield from _history(history)
    yield from _skipped(listing.skipped)
    for each in listing.questions:
        yield plain(f"{each.pick}  line {each.line}  {each.text}")
    if listing.not_shown:
        yield plain(f"{listing.not_shown} more are not shown. Use --match TEXT, or raise --list-limit.")


def show_histories(imported: ImportedHistories) -> Iterator[Text]:
    for history in imported.histories:
        yield from _history(history)
    for task in imported.tasks:
        yield plain(
            f"{task.id}: {'a' if task.has_summary else 'no'} summary, {task.recent} recent, "
            f"{task.pages} archived, {task.left_out} older left out"
        )
        for clip in task.clips:
            what = "the summary" if clip.part == "summary" else f"{clip.part} {clip.id}"
            yield plain(f"  clipped {what} from {clip.chars:,} to {clip.kept:,} characters")
    copied = f", with the memory pilot's {all_of(imported.copied)}" if imported.copied else ""
    yield plain(f"Wrote {counted(len(imported.tasks), 'task')} to {imported.study}{copied}.")
    yield from not_carried_over(imported)
    yield plain("Masking can miss a secret, so read the tasks.")


def _history(history: HistoryFacts) -> Iterator[Text]:
    seconds = history.elapsed_seconds
    elapsed = "UNKNOWN" if seconds is None else f"{timedelta(seconds=round(seconds))} (idle time included)"
    yield plain(
        f"{history.name} ({history.kind}): messages {history.messages}, questions {history.questions}, "
        f"summaries {history.summaries}, credentials masked {sum(history.masked.values())}, elapsed {elapsed}"
    )
    yield from (plain(f"  {fault}.", "yellow") for fault in history.faults)
    if more := history.unreadable - len(history.faults):
        yield plain(f"  {more} more lines could not be read.", "yellow")
