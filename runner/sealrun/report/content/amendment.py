"""What an amendment changed, for reading."""

import json
from collections.abc import Iterable

from pydantic import JsonValue

from sealrun.study.frozen.amendments import Amendment, Difference

HEADERS = ("what", "before", "after")
_MOST_CHARACTERS = 200


def difference_rows(amendment: Amendment) -> list[tuple[str, str, str]]:
    return rows_of(amendment.differences)


def rows_of(differences: Iterable[Difference]) -> list[tuple[str, str, str]]:
    return [(each.path, _value(each.before), _value(each.after)) for each in differences]


def not_compared(amendment: Amendment) -> str:
    return f"Private, so not compared: {', '.join(amendment.not_compared)}"


def _value(value: JsonValue) -> str:
    text = "none" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 3] + "..."
