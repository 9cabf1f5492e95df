"""Makes tasks of a repository's commits, which are tried in containers."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sealrun.api.context import Context
from sealrun.errors import InputError
from sealrun.gateway.client import Gateway
from sealrun.importers.commits.importer import Commits, ImportedCommits
from sealrun.importers.commits.soundness import Proof
from sealrun.importers.commits.task_folder import Candidate, TaskWriter
from sealrun.importers.toolchains.toolchain import Choice
from sealrun.supervisor.mining.miner import mine
from sealrun.supervisor.mining.rewording import Reworder

_MOST_JOBS = 8


def import_commits(
    context: Context, options: Commits, repository: Path, folder: Path, jobs: int | None, reword: bool
) -> ImportedCommits:
    """Write a study of the repository's sound commits. A second call goes on where one was stopped."""
    with _rewording(context, with_engine(context, options, jobs), reword) as importer:
        return importer.write([repository], folder)


def with_engine(context: Context, options: Commits, jobs: int | None) -> Commits:
    """The importer, able to try commits and to say what it chose."""

    def prove(
        candidates: Iterator[Candidate], count: int, writer: TaskWriter
    ) -> list[tuple[Candidate, Proof]]:
        with context.machine() as machine:
            return mine(machine, jobs or usual_jobs(), candidates, count, writer)

    return replace(options, prove=prove, announce=partial(announce, context))


def usual_jobs() -> int:
    """How many checks to run at once."""
    return min(_MOST_JOBS, os.cpu_count() or 1)


def announce(context: Context, choices: Sequence[Choice], notes: Sequence[str] = ()) -> None:
    """Say what was chosen, each with the flag that changes it."""
    for choice in choices:
        context.say(f"{choice.what + ':':<14}{choice.value}  [{choice.flag}]")
    for note in notes:
        context.say(f"warning: {note}")


@contextmanager
def _rewording(context: Context, importer: Commits, is_wanted: bool) -> Iterator[Commits]:
    if not is_wanted:
        yield importer
        return
    if not (importer.model and importer.model.is_live):
        raise InputError("--reword needs a live model. Name one with --model.")
    with TemporaryDirectory(prefix="sealrun-") as folder, Gateway(Path(folder, "gateway.log")) as gateway:
        yield replace(importer, reword=Reworder(importer.model, gateway, context.settings.cache))
