"""Lists the questions of conversation histories, and writes the chosen ones as a study's tasks."""

import hashlib
import os
import re
import shutil
import tempfile
from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from sealrun.base import bundled
from sealrun.base.records import Record
from sealrun.base.wording import first_few
from sealrun.errors import InputError
from sealrun.importers.history.formats import HistoryReader
from sealrun.importers.history.questions import History, HistoryFacts, Limits, Question
from sealrun.importers.history.tasks import WrittenTask, lay_out, one_line
from sealrun.importers.interface import Imported, Importer, Loss
from sealrun.study.inputs.folder_scan import SCHEMA_FILE
from sealrun.study.loader import MANIFEST_NAMES
from sealrun.study.manifest.schema import add_schema
from sealrun.study.manifest.values import NAME_PATTERN


class Candidate(Record):
    """A message that could become a task, as `--list` shows it."""

    pick: str
    line: int
    earlier: int
    text: str


class Listing(Record):
    """The questions that can be picked."""

    format: Literal[1] = 1
    histories: tuple[HistoryFacts, ...]
    questions: tuple[Candidate, ...]
    not_shown: int
    # By its path, why a whole file was left out.
    skipped: dict[str, str] = {}


class Choice(Record):
    """Which questions to write: those picked, and a sample of the others."""

    picks: tuple[str, ...] = ()
    sample: int = 0
    seed: int = 1
    match: str = ""


class ImportedHistories(Imported[WrittenTask]):
    """Each task names its own clips and the messages that it leaves out, and each history its bad lines."""

    histories: tuple[HistoryFacts, ...]
    choice: Choice
    limits: Limits
    copied: tuple[str, ...]


def list_questions(files: Sequence[Path], match: str, most: int) -> Listing:
    """The first `most` questions that contain `match`. Raises `InputError` if no file has a message."""
    histories = _open(files, Limits(recent=0, archive=0))
    shown: list[Candidate] = []
    total = 0
    for each in (each for history in histories for each in history.questions() if _matches(each, match)):
        total += 1
        if total <= most:
            pick, words = f"{each.history}:{each.id}", one_line(each.text, 100)
            shown.append(Candidate(pick=pick, line=each.line, earlier=each.earlier, text=words))
    facts, skipped = _survey(histories)
    return Listing(histories=facts, questions=tuple(shown), not_shown=total - len(shown), skipped=skipped)


@dataclass(frozen=True)
class Histories:
    """Imports the chosen questions of saved conversations. `arms` are those that get the intake."""

    choice: Choice
    limits: Limits
    arms: Sequence[str] = ()

    def recognises(self, source: Path) -> bool:
        return source.is_file() and any(HistoryReader(source).read())

    def write(self, sources: Sequence[Path], target: Path) -> ImportedHistories:
        if not self.choice.picks and not self.choice.sample:
            raise InputError(
                "No question is chosen. See them with --list, then give --pick NAME:ID or --sample N."
            )
        if os.path.lexists(target) and not target.is_dir():
            raise InputError(f"{target} is not a folder. Name the study's folder last.")
        for arm in self.arms:
            if not re.fullmatch(NAME_PATTERN, arm):
                raise InputError(f"--intake-arm {arm!r} is not an arm's name. Give one as study.yaml has it.")
        histories = _open(sources, self.limits)
        questions = _choose(histories, self.choice)
        facts, skipped = _survey(histories)
        laid = [lay_out(question, self.limits, self.arms) for question in questions]
        try:
            _write(target, {task.id: contents for task, contents in laid})
            copied = _copy_template(target)
        except OSError as error:
            raise InputError(f"{target} cannot be written: {error.strerror}. Name another folder.") from None
        return ImportedHistories(
            study=str(target),
            tasks=tuple(task for task, _ in laid),
            losses=(
                Loss(what="Tool calls, their output, and text that the CLI added: only messages are kept."),
            ),
            skipped=skipped,
            histories=facts,
            choice=self.choice,
            limits=self.limits,
            copied=copied,
        )


IMPORTER: Importer[ImportedHistories] = Histories(Choice(), Limits())


def _open(files: Sequence[Path], limits: Limits) -> list[History]:
    named: dict[str, History] = {}
    for history in (History(path, limits) for path in files):
        if (other := named.setdefault(history.name.lower(), history)) is not history:
            raise InputError(f"{other.path} and {history.path} would both be {history.name}. Rename one.")
    return list(named.values())


def _survey(histories: list[History]) -> tuple[tuple[HistoryFacts, ...], dict[str, str]]:
    """Once they are read: what each history holds, and by path why the other files are of no use."""
    facts = [history.facts() for history in histories]
    unusable = [history for history, found in zip(histories, facts, strict=True) if found is None]
    if len(unusable) == len(histories):
        which = first_few([str(history.path) for history in unusable], 5)
        faults = [fault for history in unusable for fault in history.faults]
        raise InputError(
            f"{which} {'holds' if len(unusable) == 1 else 'hold'} no message. "
            'Give an agent CLI\'s saved conversation, or lines such as {"role": "user", "text": "..."}.'
            + "".join(f"\n{fault}" for fault in faults[:5])
        )
    skipped = {
        str(history.path): "it holds no message" + "".join(f" ({fault})" for fault in history.faults[:1])
        for history in unusable
    }
    return tuple(filter(None, facts)), skipped


def _matches(question: Question, match: str) -> bool:
    return not match or match.casefold() in question.text.casefold()


def _choose(histories: list[History], choice: Choice) -> list[Question]:
    """The sample is the questions of lowest seeded hash, so the order of the files does not change it."""
    names = [history.name for history in histories]
    for pick in choice.picks:
        if ":" not in pick or pick.partition(":")[0] not in names:
            raise InputError(f"--pick {pick} is not NAME:ID, where NAME is one of: {', '.join(names)}.")
    picked: dict[str, Question] = {}
    ranked: list[tuple[bytes, Question]] = []
    for question in (each for history in histories for each in history.questions()):
        pick = f"{question.history}:{question.id}"
        if pick in choice.picks:
            picked[pick] = question
        elif choice.sample and _matches(question, choice.match):
            rank = hashlib.sha256(f"{choice.seed}:{pick}".encode()).digest()
            insort(ranked, (rank, question), key=lambda pair: pair[0])
            del ranked[choice.sample :]
    skipped = "".join(f"\nSkipped {path}: {why}" for path, why in islice(_survey(histories)[1].items(), 5))
    if missing := [pick for pick in choice.picks if pick not in picked]:
        raise InputError(
            f"No such question: {', '.join(missing)}. A question is a user's message with something "
            f"before it. See them with --list.{skipped}"
        )
    if len(ranked) < choice.sample:
        raise InputError(
            f"--sample {choice.sample} is more than the {len(ranked)} there are to choose from.{skipped}"
        )
    chosen = [*picked.values(), *(question for _, question in ranked)]
    return sorted(chosen, key=lambda each: (each.history, each.line))


def _write(target: Path, tasks: dict[str, dict[str, str]]) -> None:
    """Built aside and then moved, so that a failure leaves no half of a task."""
    folder = target / "tasks"
    if taken := [name for name in tasks if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}, so nothing was written. "
            "Remove them, choose other questions, or name another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".import-") as scratch:
        for name, files in tasks.items():
            for relative, content in files.items():
                path = Path(scratch, name, relative)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode())
        for name in tasks:
            Path(scratch, name).rename(folder / name)


def _copy_template(target: Path) -> tuple[str, ...]:
    if any(os.path.lexists(target / name) for name in MANIFEST_NAMES):
        return ()
    template = bundled.folder("manifests") / "memory-pilot"
    names = tuple(
        name
        for name in ("model.yaml", "reviewer-strict.yaml", "reviewer-lenient.yaml", "study.yaml")
        if (template / name).is_file() and not os.path.lexists(target / name)
    )
    for name in names:
        shutil.copyfile(template / name, target / name)
    if os.path.lexists(target / SCHEMA_FILE):
        return names
    add_schema(target / "study.yaml")
    return (*names, SCHEMA_FILE)
