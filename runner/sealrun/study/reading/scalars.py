"""Reads a scalar as the type that is expected of it, and words what pydantic finds wrong."""

import re
from typing import Any, Literal, get_args, get_origin

from pydantic import JsonValue
from pydantic_core import ErrorDetails

from sealrun.study.manifest.values import NAME_PATTERN
from sealrun.study.reading.problems import shown, suggest
from sealrun.study.reading.yaml_tree import Node

INTEGER = re.compile(r"([+-]?[0-9]{1,30}(?:_[0-9]{3}){0,9})(?:\.0)?")
NUMBER = re.compile(r"[+-]?(?:[0-9]{1,30}(?:_[0-9]{3}){0,9}\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class MismatchError(Exception):
    """A value does not fit its type. The text follows the key's name in a message."""


def read_scalar(node: Node, kind: Any) -> Any:
    """Convert a scalar's text to `kind`. Raises MismatchError if it does not fit."""
    text = node.text
    if kind is bool:
        if text.lower() not in SWITCHES:
            raise MismatchError(f"cannot be {shown(text)}. Write true or false.")
        return SWITCHES[text.lower()]
    if kind is int:
        if not (match := INTEGER.fullmatch(text)):
            raise MismatchError(f"must be a whole number, not {shown(text)}. Write digits only.")
        return int(match[1])
    if kind is float:
        if not NUMBER.fullmatch(text):
            fix = "Write it as 1200 or 1.5, with no comma, space or unit."
            raise MismatchError(f"must be a number, not {shown(text)}. {fix}")
        return float(text)
    if get_origin(kind) is Literal:
        allowed = {str(v).lower() if isinstance(v, bool) else str(v): v for v in get_args(kind)}
        if text not in allowed and (match := INTEGER.fullmatch(text)):
            text = match[1]
        if text not in allowed:
            raise MismatchError(f"cannot be {shown(text)}. {suggest(text, allowed)}")
        return allowed[text]
    return text


def read_free(node: Node) -> JsonValue:
    """A value of no declared type. A number that would print differently, such as 3.10, stays text."""
    if node.entries is not None:
        return {key: read_free(value) for key, (_, value) in node.entries.items()}
    if node.items is not None:
        return [read_free(item) for item in node.items]
    if node.is_null:
        return None
    if node.style != "quoted" and node.text.lower() in ("true", "false"):
        return node.text.lower() == "true"
    if node.style != "quoted" and NUMBER.fullmatch(node.text):
        number = int(node.text) if node.text.lstrip("-").isdigit() else float(node.text)
        if node.style == "json" or str(number) == node.text:
            return number
    return node.text


def explain(error: ErrorDetails) -> str:
    """A pydantic error in plain words, which follow the key's name in a message."""
    context = error.get("ctx", {})
    if error["type"] in ("too_short", "string_too_short") and context["min_length"] == 1:
        return "is empty. Fill it in."
    if error["type"] == "string_pattern_mismatch" and context["pattern"] == NAME_PATTERN:
        fix = "Use ASCII letters, digits and _ . + -, and start with a letter or a digit."
        return f"cannot be {shown(error['input'])}. {fix}"
    if error["type"] in ("value_error", "assertion_error"):
        return f"is not valid: {str(context['error']).rstrip('.')}."
    if error["type"].startswith(("greater_than", "less_than")):
        return f"is out of range. Make it {error['msg'].removeprefix('Input should be ')}."
    return f"is not valid. {error['msg'].rstrip('.')}."
