"""Walks a history once, and gives each question with only what came before it."""

from collections import Counter, deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from sealrun.base.records import Record
from sealrun.importers.history.formats import HistoryReader
from sealrun.study.credentials import mask_credentials
from sealrun.study.manifest.values import name_from

_CLOCK_SLACK = timedelta(seconds=2)


class Limits(Record):
    """How much of what came before a question its task holds."""

    summary_chars: int = 6000
    recent: int = 4
    recent_chars: int = 1200
    archive: int = 40
    page_chars: int = 1800
    page_summary_chars: int = 120
    batches: int = 3


class Message(NamedTuple):
    """One message of a saved conversation."""

    id: str
    role: str
    # Masked, and no longer than any limit allows. `length` is that of the whole.
    head: str
    length: int
    line: int


class Question(NamedTuple):
    """A user's message, with what was said before it."""

    history: str
    id: str
    line: int
    text: str
    # How many messages came before it, of which `window` has the last.
    earlier: int
    window: tuple[Message, ...]
    summary: Message | None
    elapsed_seconds: float | None

    @property
    def task(self) -> str:
        return f"{self.history}-{self.id}"


class HistoryFacts(Record):
    """What was found in one history's file."""

    name: str
    file: str
    kind: str
    messages: int
    questions: int
    summaries: int
    # From the earliest message to the latest, idle time included.
    elapsed_seconds: float | None
    masked: dict[str, int]
    unreadable: int
    faults: tuple[str, ...]


class History:
    """Reads the questions of one saved conversation."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self.path = path
        # The name becomes a cluster's and, with a message's id, a task's.
        self.name = name_from(path.stem).rstrip("_.+-")[:85] or "history"
        self._limits = limits
        self._reader = HistoryReader(path)
        self._masked: Counter[str] = Counter()
        self._messages = self._questions = self._summaries = 0
        self._span: tuple[datetime, datetime] | None = None

    def questions(self) -> Iterator[Question]:
        """A question is given before it, or any later line, enters the window. That is the cut-off."""
        limits = self._limits
        window: deque[Message] = deque(maxlen=limits.recent + limits.archive)
        longest = max(limits.recent_chars, limits.page_chars, limits.page_summary_chars)
        summary = None
        for said in self._reader.read():
            words, found = mask_credentials(said.text)
            self._masked.update(found)
            while said.follows and window and window[-1].line > said.follows:
                window.pop()
            if said.follows and summary and summary.line > said.follows:
                summary = None
            is_early = bool(said.time and self._span and self._span[1] - said.time > _CLOCK_SLACK)
            if is_early and said.role == "user":
                self._reader.faults.add(
                    said.line, "a line above is dated later, so this is not used as a question"
                )
            if said.time:
                first, last = self._span or (said.time, said.time)
                self._span = min(first, said.time), max(last, said.time)
            if said.role == "summary":
                self._summaries += 1
                summary = Message("summary", said.role, words[: limits.summary_chars], len(words), said.line)
                continue
            name = f"m{self._messages + 1}"
            if said.role == "user" and (self._messages or summary) and not is_early:
                self._questions += 1
                past = self._messages, tuple(window), summary, self._elapsed()
                yield Question(self.name, name, said.line, words, *past)
            self._messages += 1
            window.append(Message(name, said.role, words[:longest], len(words), said.line))

    @property
    def faults(self) -> list[str]:
        return self._reader.faults.named

    def facts(self) -> HistoryFacts | None:
        """Call it once `questions` is exhausted. None if the file holds no message."""
        reader = self._reader
        if reader.format is None or not self._messages:
            return None
        return HistoryFacts(
            name=self.name,
            file=str(self.path),
            kind=reader.format,
            messages=self._messages,
            questions=self._questions,
            summaries=self._summaries,
            elapsed_seconds=self._elapsed(),
            masked=dict(self._masked),
            unreadable=reader.faults.count,
            faults=tuple(reader.faults.named),
        )

    def _elapsed(self) -> float | None:
        return (self._span[1] - self._span[0]).total_seconds() if self._span else None
