"""Finds what was said in a history: a CLI's saved conversation, or plain JSON Lines of messages."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, cast, get_args

from sealrun.actors.history import HistoryFormat, Role, UnreadableLineError, words_of
from sealrun.actors.json_lines import text
from sealrun.actors.registry import installed_adapters
from sealrun.base.json_values import Json
from sealrun.importers.history.lines import Faults, numbered_objects

_NOISE_ROLES = {"system", "developer", "tool", "function"}


class Said(NamedTuple):
    """One message of a history."""

    role: Role
    text: str
    line: int
    time: datetime | None
    # After a rewind, the line that it continues from. What lies between was taken back.
    follows: int | None = None


class PlainHistory(HistoryFormat):
    """One message on each line, with a `role` and its `text` or `content`."""

    def recognises(self, line: Json) -> bool:
        return "role" in line

    def said(self, line: Json) -> tuple[Role, str] | None:
        role = (text(line, "role") or "").strip().lower()
        if role in _NOISE_ROLES or (line.get("tool_calls") and not line.get("content")):
            return None
        if role not in get_args(Role):
            raise UnreadableLineError("`role` must be user, assistant or summary")
        return cast(Role, role), words_of(line.get("content") if line.get("text") is None else line["text"])


class HistoryReader:
    """Streams the messages of one file. `format` is `plain` or a CLI's name, once a line has shown it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.faults = Faults(path)
        self.format: str | None = None

    def read(self) -> Iterator[Said]:
        formats: dict[str, HistoryFormat] = {"plain": PlainHistory()}
        formats |= {cli: each.history() for cli, each in installed_adapters().items() if each.history}
        for number, line in numbered_objects(self.path, self.faults):
            self.format = self.format or next(
                (name for name in formats if formats[name].recognises(line)), None
            )
            try:
                if self.format:
                    yield from self._said(formats[self.format], line, number)
                elif "type" not in line:
                    raise UnreadableLineError("the line has no `role`, and is no line of a trace")
            except UnreadableLineError as error:
                self.faults.add(number, str(error))

    def _said(self, form: HistoryFormat, line: Json, number: int) -> Iterator[Said]:
        follows = form.parent(line, number)
        if found := form.said(line):
            role, words = found
            words = _without_injected(words, form) if role == "user" else words
            if words := words.replace("\r\n", "\n").replace("\0", "").strip():
                yield Said(role, words, number, self._time(line, number), follows if role == "user" else None)

    def _time(self, line: Json, number: int) -> datetime | None:
        given = line.get("time", line.get("timestamp"))
        if given is None or given == "":
            return None
        try:
            if type(given) in (int, float):
                # As seconds, a larger number would lie beyond the year 5000.
                return datetime.fromtimestamp(given / 1000 if given > 1e11 else given, UTC)
            time = datetime.fromisoformat(str(given).strip())
        except (ValueError, OverflowError, OSError):
            self.faults.add(number, "the time is not ISO 8601 or Unix time. The message is kept without it")
            return None
        return time if time.tzinfo else time.replace(tzinfo=UTC)


def _without_injected(words: str, form: HistoryFormat) -> str:
    if words.startswith(form.injected_openings):
        return ""
    kept, done, unclosed = [], 0, set()
    for opening in re.finditer(f"<({'|'.join(form.injected_tags) or '(?!)'})>", words):
        if opening.start() < done or opening[1] in unclosed:
            continue
        closing = f"</{opening[1]}>"
        if (end := words.find(closing, opening.end())) < 0:
            unclosed.add(opening[1])
        else:
            kept.append(words[done : opening.start()])
            done = end + len(closing)
    return "".join([*kept, words[done:]])
