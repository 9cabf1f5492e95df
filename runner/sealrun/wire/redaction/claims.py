"""Withholds the fields of a response or a CLI's event that its wire format or adapter does not claim."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from sealrun.wire.traffic_rules import TrafficRules

# All that is left of an object whose type is unknown.
_PLACE = ("type", "role", "id", "index", "output_index", "content_index", "sequence_number")
_ANYTHING = "*"

Shape = dict[str, "Shape"]
# Is given an unclaimed field's key and value, and returns what stands in its place.
Withhold = Callable[[str, Any], Any]


class Claims:
    """The fields and types that one wire format or adapter knows. With no `types`, it knows them all."""

    def __init__(self, fields: tuple[str, ...], types: tuple[str, ...]) -> None:
        self._types = re.compile("|".join(types) or ".*")
        self._shape: Shape = {}
        for path in fields:
            shape = self._shape
            for key in path.split("."):
                shape = shape.setdefault(key, {})

    def kept(self, value: Any, withhold: Withhold, path: str = "") -> Any:
        """A copy of a response, an event, or the part of a response at `path`, with only what is claimed."""
        shape = self._shape
        for key in filter(None, path.split(".")):
            shape = shape[key]
        return self._kept(value, shape, withhold, is_error=False)

    def _kept(self, value: Any, shape: Shape, withhold: Withhold, is_error: bool) -> Any:
        if isinstance(value, list):
            return [self._kept(item, shape, withhold, is_error) for item in value]
        if not isinstance(value, dict) or _ANYTHING in shape:
            return value
        # An error's type is its code, of which every provider has its own.
        kind = value.get("type")
        is_error = is_error or value.get("object") == "error" or bool(value.get("error"))
        is_known = is_error or not isinstance(kind, str) or self._types.fullmatch(kind)
        return {
            key: self._kept(item, shape[key], withhold, key == "error")
            if key in shape and (is_known or key in _PLACE)
            else withhold(key, item)
            for key, item in value.items()
        }


@cache
def response_claims(rules: TrafficRules) -> Claims:
    """What a wire format's rules claim of its responses."""
    return Claims(rules.response_fields, rules.response_types)


@cache
def event_claims(rules: TrafficRules) -> Claims | None:
    """What an adapter's rules claim of its CLI's events. None if they claim all."""
    return Claims(rules.event_fields, rules.event_types) if rules.event_fields else None
