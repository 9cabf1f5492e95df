"""Turns YAML or JSON text into a flat stream of events, and explains syntax errors."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from sealrun.study.reading.problems import shown
from sealrun.study.reading.syntax_hints import yaml_cause

# "json" is a number, true, false or null in a JSON file.
Style = Literal["plain", "quoted", "json"]

_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\]\n]|[^\s,:{}\[\]]+')
_CORE_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")
# Line breaks in YAML 1.1, and still to ruamel, but ordinary characters in YAML 1.2.
_OLD_BREAKS = "\x85\u2028\u2029"
_LOST = re.compile(r" (#\w+)")
_QUOTE = "Check the indentation, and put quotes around text that holds `: ` or starts with punctuation."


class Event(NamedTuple):
    """One step through a file: a scalar, an alias, or the start or end of a list or a mapping."""

    kind: Literal["scalar", "list", "mapping", "end", "alias"]
    line: int
    text: str = ""
    style: Style = "plain"
    anchor: str | None = None
    # The first word of a comment that reads as part of the text, as in `Paint it #ff0000`.
    lost: str = ""


class UnreadableError(Exception):
    """A fault after which the rest of the file cannot be judged."""

    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


def read_events(text: str) -> Iterator[Event]:
    """The events of a YAML or JSON text. Iterating raises UnreadableError at a syntax error."""
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return _yaml_events(text)
    return _json_events(text)


def _json_events(text: str) -> Iterator[Event]:
    """ruamel refuses some valid JSON, such as raw DEL characters and very long keys."""
    line = 1
    for match in _JSON_TOKEN.finditer(text):
        token = match.group()
        if token == "\n":
            line += 1
        elif token in "{[":
            yield Event("mapping" if token == "{" else "list", line)
        elif token in "}]":
            yield Event("end", line)
        elif token.startswith('"'):
            yield Event("scalar", line, json.loads(token), "quoted")
        else:
            yield Event("scalar", line, token, "json")


def _yaml_events(text: str) -> Iterator[Event]:
    hide = _stand_ins(text)
    restore = {stand_in: char for char, stand_in in hide.items()}
    line, started = 1, False
    try:
        for event in YAML(typ="safe", pure=True).parse(text.translate(hide)):
            line = event.start_mark.line + 1
            if isinstance(event, events.DocumentStartEvent) and started:
                raise UnreadableError(line, "a second YAML document starts here. Remove the `---`.")
            if isinstance(event, events.CollectionEndEvent):
                yield Event("end", line)
            elif isinstance(event, events.NodeEvent):
                started = True
                lost = _LOST.match(text, event.end_mark.index)
                yield _node_event(event, line, restore)._replace(lost=lost[1] if lost else "")
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        code = f"{ord(text[error.position]):04X}"
        fix = f'Remove it, or write "\\u{code}" inside double quotes.'
        raise UnreadableError(line, f"YAML does not allow the character U+{code}. {fix}") from None
    except MarkedYAMLError as error:
        raise _explain(error, text.split("\n")) from None
    except (ValueError, OverflowError, AssertionError):
        # What ruamel raises for "\UFFFFFFFF" and for "%YAML 1.9".
        message = "an escape or a %YAML directive near this line is not valid. Correct or remove it."
        raise UnreadableError(line, message) from None


def _stand_ins(text: str) -> dict[int, int]:
    breaks = [ord(char) for char in _OLD_BREAKS if char in text]
    if not breaks:
        return {}
    used = set(map(ord, text)) | {int(code, 16) for code in re.findall(r"\\U([0-9a-fA-F]{8})", text)}
    return dict(zip(breaks, (code for code in range(0xF0000, 0x10FFFE) if code not in used), strict=False))


def _node_event(event: Any, line: int, restore: dict[int, int]) -> Event:
    if isinstance(event, events.AliasEvent):
        return Event("alias", line, anchor=event.anchor)
    tag = event.tag
    if tag is not None and not _CORE_TAG.fullmatch(tag):
        raise UnreadableError(line, f"{shown(tag)} is read as a YAML tag. Quote text that starts with `!`.")
    if isinstance(event, events.ScalarEvent):
        style: Style = "quoted" if event.style or (tag or "").endswith(":str") else "plain"
        return Event("scalar", line, event.value.translate(restore), style, event.anchor)
    is_list = isinstance(event, events.SequenceStartEvent)
    return Event("list" if is_list else "mapping", line, anchor=event.anchor)


def _explain(error: MarkedYAMLError, lines: list[str]) -> UnreadableError:
    problem, context = str(error.problem), str(error.context)
    index = min(error.problem_mark.line, len(lines) - 1)
    opened = error.context_mark.line if error.context_mark else index
    if re.match(r" *\t", lines[index]) or "'\\t'" in problem:
        return UnreadableError(index + 1, "YAML does not allow a tab here. Replace tabs with spaces.")
    # The parser often stumbles a few lines after the cause.
    for number in range(index, max(index - 4, -1), -1):
        if cause := yaml_cause(lines[number]):
            return UnreadableError(number + 1, cause)
    if "escape" in problem:
        fix = "Double the backslash, or use single quotes."
    elif "quoted scalar" in context:
        return UnreadableError(opened + 1, "the quote that opens here is never closed. Close it.")
    elif "simple key" in context:
        return UnreadableError(opened + 1, "this line is not `key: value`. Add the colon and a space.")
    elif "flow" in context:
        fix = f"Close the bracket of line {opened + 1}, or put quotes around text that holds punctuation."
    else:
        fix = _QUOTE
    return UnreadableError(index + 1, f"this is not valid YAML ({problem[:200]}). {fix}")
