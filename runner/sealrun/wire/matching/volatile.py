"""What may differ between two runs of one conversation. docs/replay.md lists the same rules."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from sealrun.base.json_values import dump, load
from sealrun.evidence.capture import ExchangeHead
from sealrun.wire.encoding import UndecodableError, decoded
from sealrun.wire.exchange import MAX_REQUEST_BYTES
from sealrun.wire.redaction.marks import fits

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NUMBER = r"\d{1,12}(?:\.\d{1,20})?(?:e-\d{1,2})?"
_DATE = r"\d{4}[-/]\d\d[-/]\d\d"
# Codex's code mode wraps a command's output in JSON, which escapes its tabs.
_TAB = r"(?:\t|\\t)"


class Rule(NamedTuple):
    """Each group of `pattern` is volatile. The words around it keep the rule narrow."""

    label: str
    pattern: re.Pattern[str]
    # The model may use the value later, so the recorded one is mapped to the live one.
    is_name: bool = False


def _rules(label: str, *patterns: str, is_name: bool = False) -> list[Rule]:
    return [Rule(label, re.compile(pattern), is_name) for pattern in patterns]


RULES = (
    *_rules(
        "process id",
        r"Process running with session ID (\d+)",
        r'"wall_time_seconds":[\d.e-]{1,40},"session_id":(\d+)',
        is_name=True,
    ),
    *_rules("task id", r"background (?:with ID|\(ID): (\w{6,40})", r"<task-id>(\w{6,40})<", is_name=True),
    *_rules(
        "agent id",
        rf'"agent_id":"({_UUID})"(?:,"nickname":"([\w ]{{1,40}})")?',
        r"agentId: (\w{6,40})",
        is_name=True,
    ),
    *_rules(
        "random name",
        rf"/-[\w-]{{1,200}}/({_UUID})/(?:tasks|tool-results)/([\w-]{{6,80}})\.(?:output|txt|json)",
        is_name=True,
    ),
    *_rules("transcript id", rf"\.claude/projects/[\w-]{{1,200}}/({_UUID})\.jsonl", is_name=True),
    *_rules("chunk id", r"Chunk ID: ([0-9a-f]{6})\b", r'"chunk_id":"([0-9a-f]{6})","wall_time'),
    *_rules("date", rf"<current_date>({_DATE})<", rf"Today's date is (?:now )?({_DATE})"),
    *_rules("time zone", r"<timezone>([\w/+:-]{1,60})</timezone>"),
    *_rules("kernel version", r"OS Version: Linux (\S+)"),
    *_rules(
        "file time",
        r"[-dl][-rwxsStT]{9}[.+]? +\d+ \S+ +\S+ +[\d.]+[KMG]? ([A-Z][a-z]{2} [ \d]\d (?:\d\d:\d\d| \d{4})) ",
    ),
    *_rules(
        "timing",
        rf"Wall time:? ({_NUMBER}) seconds",
        rf'"wall_time_seconds":({_NUMBER})',
        rf"<usage>[^<]{{0,200}}duration_ms: ({_NUMBER})",
        rf"<duration_ms>({_NUMBER})</duration_ms></usage>",
        rf"Ran \d+ tests? in ({_NUMBER})s",
        r"(?:\d (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)|no tests ran) in (\d+\.\d\d)s",
        rf"filtered out; finished in ({_NUMBER})s",
        rf"target\(s\) in ({_NUMBER})s",
        rf"--- (?:PASS|FAIL|SKIP): \S+ \(({_NUMBER})s\)",
        rf"(?:ok  |FAIL){_TAB}[\w./-]+{_TAB}({_NUMBER})s",
        rf"Time: {{8}}({_NUMBER}) s",
        rf"\d passing \(({_NUMBER}m?s)\)",
    ),
    # The length of an output follows the digits of the timings in it. The output itself is compared.
    *_rules("output length", r"Original token count: (\d+)", r'"original_token_count":(\d+),"output"'),
)

_ID_FIELDS = {".prompt_cache_key", ".client_metadata", ".metadata.user_id"}
_ITEM_ID_FIELD = re.compile(r"\.input\[\d+\]\.id")
_ITEM_ID = re.compile(rf"[a-z_]+_{_UUID}")
_PLAIN_KEY = re.compile(r"[\w$-]+")
_GIVEN_AS_NAME = "|".join(
    f"(?<={re.escape(key + separator)})"
    for key in ("session_id", "session ID", "process id", "nickname")
    for separator in (" ", ":", ": ", '":', '": ', '\\":', '\\": ', '":"', '": "')
)


class Normal(NamedTuple):
    """Lines that read well in a diff, and the names that were taken out of them, in order."""

    lines: tuple[str, ...]
    names: tuple[str, ...]


# Each request repeats nearly all the texts of the one before.
@lru_cache(maxsize=2048)
def normal_text(text: str) -> Normal:
    spans = sorted(
        (*found.span(group), rule.label, rule.is_name)
        for rule in RULES
        for found in rule.pattern.finditer(text)
        for group in range(1, rule.pattern.groups + 1)
        if found[group]
    )
    pieces, names, position = [], [], 0
    for start, end, label, is_name in spans:
        if start >= position:
            pieces += [text[position:start], f"<{label}>"]
            names += [text[start:end]] if is_name else []
            position = end
    lines = "".join([*pieces, text[position:]]).split("\n")
    return Normal(tuple(f"  {line}" for line in lines), tuple(names))


def normal_request(head: ExchangeHead, body: bytes) -> Normal:
    """A body that cannot be read as JSON is compared as it is."""
    start = f"{head.method} {head.path}"
    try:
        document = load(decoded(body, head.request_headers.get("content-encoding"), MAX_REQUEST_BYTES))
        parts = [] if document is None else list(_flattened(document, ""))
    except (UndecodableError, RecursionError):
        parts = []
    if not parts:
        return Normal((start, repr(body)), ())
    return Normal(
        (start, *(line for part in parts for line in part.lines)),
        tuple(name for part in parts for name in part.names),
    )


def _flattened(value: object, path: str) -> Iterator[Normal]:
    if path in _ID_FIELDS or (_ITEM_ID_FIELD.fullmatch(path) and _ITEM_ID.fullmatch(str(value))):
        yield Normal((f"{path}: <id>",), ())
    elif isinstance(value, dict) and value:
        for key in sorted(value):
            name = key if _PLAIN_KEY.fullmatch(key) else dump(key).decode()
            yield from _flattened(value[key], f"{path}.{name}")
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _flattened(item, f"{path}[{index}]")
    elif isinstance(value, str):
        yield Normal((f"{path}:",), ())
        yield normal_text(value)
    else:
        yield Normal((f"{path}: {dump(value).decode()}",), ())


def name_pattern(names: Mapping[str, str]) -> re.Pattern[str]:
    """Finds the recorded names as whole words, also after an escaped line break.

    A number or a plain word could mean anything, so it is a name only where it is given as one.
    """

    def any_of(words: Iterable[str]) -> str:
        return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"

    common = {name for name in names if name.isdigit() or name.istitle()}
    random = rf"(?:(?<![0-9A-Za-z])|(?<=\\[nt]))(?:{any_of(names.keys() - common)})"
    return re.compile(rf"(?:{random}|(?:{_GIVEN_AS_NAME})(?:{any_of(common)}))(?![0-9A-Za-z])")


def agreement(
    recorded: Normal, live: Normal, known: Mapping[str, str], masked: bool = False
) -> dict[str, str] | None:
    """If the two are the same: `known`, with the live name for each recorded one that they add."""
    if len(recorded.lines) != len(live.lines) or len(recorded.names) != len(live.names):
        return None
    pairs = set(zip(recorded.names, live.names, strict=True))
    if not len(pairs) == len(set(recorded.names)) == len(set(live.names)):
        return None
    names = {**known, **{old: new for old, new in pairs if old != new}}
    pattern = name_pattern(names)
    lines = zip(recorded.lines, live.lines, strict=True)
    same = (
        old == new or _is_renamed(old, new, names, pattern) or (masked and fits(old, new))
        for old, new in lines
    )
    return names if all(same) else None


def _is_renamed(recorded: str, live: str, names: Mapping[str, str], pattern: re.Pattern[str]) -> bool:
    """A name may also stay as it was: a file can hold the digits of a process id by chance."""
    position = taken = 0
    for found in pattern.finditer(recorded):
        before = recorded[taken : found.start()]
        choices = sorted((before + names[found[0]], before + found[0]), key=len, reverse=True)
        choice = next((text for text in choices if live.startswith(text, position)), None)
        if choice is None:
            return False
        position, taken = position + len(choice), found.end()
    return live[position:] == recorded[taken:]
