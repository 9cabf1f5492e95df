"""Reads a reviewer's reply. What does not pass every test is UNKNOWN with a reason, and nothing raises."""

import json
import re
from collections.abc import Sequence

from pydantic_core import from_json

from sealrun.base.json_values import quoted_json
from sealrun.judging.records import Packet, Verdict
from sealrun.study.manifest.reviews import Criterion, Rubric

UNKNOWN = "UNKNOWN"

_FENCED = re.compile(r"```(?:json)?\s(.*)```", re.DOTALL | re.IGNORECASE)
_SHOWN_CHARACTERS = 80


class _UnreadableError(Exception):
    """Its message is the reason for an UNKNOWN."""


def keys_of(packet: Packet, rubric: Rubric) -> list[str]:
    """Each PART/CRITERION on which a reviewer gives a verdict for this packet."""
    return [f"{part}/{criterion}" for part in packet.judged for criterion in rubric.criteria]


def allowed_values(criterion: Criterion) -> list[str]:
    """The verdicts that a criterion takes. UNKNOWN is always allowed besides."""
    return list(criterion.scale or ("pass", "fail"))


def unknown(packet: Packet, rubric: Rubric, reason: str) -> dict[str, Verdict]:
    """UNKNOWN for every criterion of the packet, with one reason."""
    return dict.fromkeys(keys_of(packet, rubric), Verdict(value=None, reason=encodable(reason)))


def read_verdicts(packet: Packet, rubric: Rubric, reply: str) -> dict[str, Verdict]:
    """The verdicts in a model's reply, by PART/CRITERION."""
    try:
        entries = _object_in(reply)
    except _UnreadableError as error:
        return unknown(packet, rubric, str(error))
    return {key: _read_entry(packet, rubric, key, entries.get(key)) for key in keys_of(packet, rubric)}


def check_verdict(
    packet: Packet,
    rubric: Rubric,
    key: str,
    value: str,
    quotes: Sequence[str],
    sources: Sequence[str],
    explanation: str = "",
    needs_quote: bool = True,
) -> Verdict:
    """The verdict as given, or UNKNOWN if it is off the scale or its quotes or sources do not hold."""
    explanation = encodable(explanation)
    try:
        if key not in keys_of(packet, rubric):
            raise _UnreadableError(f"the rubric does not ask about {_shown(key)}")
        part, criterion = key.split("/", 1)
        value = _on_scale(value.strip(), allowed_values(rubric.criteria[criterion]))
        _require_support(packet, part, quotes, sources, needs_quote)
    except _UnreadableError as error:
        return Verdict(value=None, reason=str(error), explanation=explanation)
    return Verdict(value=value, quotes=tuple(quotes), sources=tuple(sources), explanation=explanation)


def encodable(text: str) -> str:
    """JSON and file names can hold half of a surrogate pair, which no record can."""
    return text.encode(errors="backslashreplace").decode()


def _object_in(reply: str) -> dict[str, object]:
    text = encodable(reply).strip()
    if not text:
        raise _UnreadableError("the reply is empty")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    try:
        # This parser's limit on nesting is fixed, so the verdict does not depend on the depth of the stack.
        from_json(text, allow_inf_nan=False)
        # A score may come as a number, and is compared as it was written.
        parsed = json.loads(text, object_pairs_hook=_without_repeats, parse_int=str, parse_float=str)
    except ValueError:
        parsed = None
    if not isinstance(parsed, dict):
        raise _UnreadableError("the reply is not one whole JSON object")
    return parsed


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(dict(pairs)) != len(pairs):
        raise _UnreadableError("the reply gives a key twice")
    return dict(pairs)


def _read_entry(packet: Packet, rubric: Rubric, key: str, entry: object) -> Verdict:
    if not isinstance(entry, dict) or not isinstance(entry.get("verdict"), str):
        return Verdict(value=None, reason="the reply has no verdict")
    quotes, sources = _texts(entry.get("quotes")), _texts(entry.get("sources"))
    explanation = entry["explanation"] if isinstance(entry.get("explanation"), str) else ""
    if quotes is None or sources is None:
        return Verdict(value=None, reason="quotes and sources must be lists of text", explanation=explanation)
    return check_verdict(packet, rubric, key, entry["verdict"], quotes, sources, explanation)


def _texts(value: object) -> list[str] | None:
    if value is None:
        return []
    return value if isinstance(value, list) and all(isinstance(each, str) for each in value) else None


def _on_scale(value: str, allowed: Sequence[str]) -> str:
    if not value:
        raise _UnreadableError("the reply has no verdict")
    if value.upper() == UNKNOWN:
        raise _UnreadableError("the reviewer said UNKNOWN")
    if value in allowed:
        return value
    # A spreadsheet capitalises `pass` as it is typed.
    alike = [each for each in allowed if each.lower() == value.lower()]
    if len(alike) != 1:
        raise _UnreadableError(f"the verdict {_shown(value)} is not one of {', '.join(allowed)}")
    return alike[0]


def _require_support(
    packet: Packet, part: str, quotes: Sequence[str], sources: Sequence[str], needs_quote: bool
) -> None:
    if needs_quote and not quotes:
        raise _UnreadableError("the verdict has no quote")
    for quote in quotes:
        if not quote.strip():
            raise _UnreadableError("a quote is blank")
        if quote not in packet.judged[part]:
            raise _UnreadableError(f"the quote {_shown(quote)} is not in the judged text")
    for source in sources:
        if source not in packet.sources:
            raise _UnreadableError(f"the source {_shown(source)} was not supplied")


def _shown(text: str) -> str:
    clipped = text[:_SHOWN_CHARACTERS] + "..." * (len(text) > _SHOWN_CHARACTERS)
    return quoted_json(encodable(clipped))
