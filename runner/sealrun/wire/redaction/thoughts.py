"""Finds a model's reasoning where no format has a field for it: between tags, and in a program's events."""

import re
from collections.abc import Callable, Iterator
from typing import Any

_TAG = r"think|thinking|thought|reasoning|seed:think"
_OPENING = re.compile(rf"<({_TAG})>|\[(THINK)\]")
_CLOSING = re.compile(r"(?<![`\"'])</think>")
_TYPE = re.compile(
    r"(?:[a-z]+[._-]){0,2}(?:reasoning|thinking|thoughts?)(?:[._-][a-z_.-]+)?|signature_delta", re.IGNORECASE
)
_FIELD = re.compile(
    r"reasoning_?(?:content|details|text|summary|opaque)|encrypted_content|thought_?signature|thinking_blocks",
    re.IGNORECASE,
)
# These may be a task's own data, unless they are in a model's message.
_MESSAGE_FIELDS = ("reasoning", "thinking", "thought", "thoughts")
_WORDS = (
    *_MESSAGE_FIELDS,
    *("text", "content", "summary", "summary_text", "raw_content", "delta", "part", "signature", "data"),
)
_STRUCTURE = ("type", "role", "id", "status", "event", "kind")
# A text with none of these has no such event.
EVENT_WORDS = ("reasoning", "thinking", "thought", "encrypted_content", "signature_delta")


def tagged(text: str, is_models: bool = False) -> Iterator[tuple[int, int]]:
    """The start and end of what stands between think tags.

    In a model's own words a tag may be anywhere, and one of the two may be missing: a token limit cuts off
    the second, and a chat template supplies the first. In other text, a pair must start a line.
    """
    position, unclosed = 0, set()
    opening = _OPENING.search(text)
    if is_models and (closing := _CLOSING.search(text, 0, opening.start() if opening else len(text))):
        yield from _stripped(text, 0, closing.start())
    while opening:
        start, position = opening.span()
        tag = f"</{opening[1]}>" if opening[1] else "[/THINK]"
        starts_line = not text[max(0, start - 80) : start].rpartition("\n")[2].strip()
        if starts_line or (is_models and text[start - 1] not in "`\"'"):
            if (end := -1 if tag in unclosed else text.find(tag, position)) >= 0:
                yield from _stripped(text, position, end)
                position = end
            elif is_models and starts_line:
                yield from _stripped(text, position, len(text))
                return
            else:
                unclosed.add(tag)
        opening = _OPENING.search(text, position)


def _stripped(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    if inner := text[start:end].strip():
        start = text.index(inner, start)
        yield start, start + len(inner)


def is_reasoning_field(key: str) -> bool:
    """Whether this field of a model's message holds reasoning."""
    return key in _MESSAGE_FIELDS or _FIELD.fullmatch(key) is not None


def without_reasoning(value: Any, remove: Callable[[str], str], is_output: bool, key: str = "") -> Any:
    """A copy of a JSON value, in which `remove` has replaced each text of a reasoning-like event or field.

    Such an event loses all its texts in an actor's output, and elsewhere those under the usual keys.
    """
    if isinstance(value, list):
        return [without_reasoning(item, remove, is_output, key) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _blanked(item, remove)
        if is_thought(value, name, is_output) or (key in ("delta", "message") and is_reasoning_field(name))
        else without_reasoning(item, remove, is_output, name)
        for name, item in value.items()
    }


def is_thought(holder: dict[str, Any], key: str, is_output: bool) -> bool:
    """Whether this field of an object holds reasoning, by its key or by the object's type."""
    if _FIELD.fullmatch(key) or (key in _MESSAGE_FIELDS and holder.get("role") == "assistant"):
        return True
    if key in _STRUCTURE or not (is_output or key in _WORDS):
        return False
    kinds = (holder.get(name) for name in ("type", "event", "kind", "role"))
    return holder.get("thought") is True or any(isinstance(k, str) and _TYPE.fullmatch(k) for k in kinds)


def _blanked(value: Any, remove: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_blanked(item, remove) for item in value]
    if isinstance(value, dict):
        return {key: item if key == "type" else _blanked(item, remove) for key, item in value.items()}
    return remove(value) if isinstance(value, str) else value
