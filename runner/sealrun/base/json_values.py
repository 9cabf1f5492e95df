"""Typed access to JSON of unknown shape. A value of the wrong type reads as absent."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Json = dict[str, Any]

_COMPACT = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def load(data: bytes) -> Json | None:
    """Parse a JSON object. None if the bytes hold anything else."""
    try:
        value = json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def dump(value: object) -> bytes:
    """Encode a value as compact ASCII JSON, with keys in their own order."""
    return _COMPACT.encode(value).encode()


def quoted_json(value: object) -> str:
    """A value as prompts quote it. `verify` rebuilds them byte for byte, so this can never change."""
    return json.dumps(value, ensure_ascii=False)


def at(value: object, *keys: str) -> object:
    """The value under these nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: object, *keys: str) -> str | None:
    """The string under these keys, or None."""
    found = at(value, *keys)
    # JSON can hold a lone surrogate, which no record could store.
    return found.encode(errors="replace").decode() if isinstance(found, str) else None


def count(value: object, *keys: str) -> int | None:
    """The whole number, 0 or more, under these keys, or None."""
    found = at(value, *keys)
    if isinstance(found, bool) or not isinstance(found, int | float):
        return None
    return int(found) if 0 <= found < 2**53 and found == int(found) else None


def objects(value: object, *keys: str) -> list[Json]:
    """The objects in the list under these keys. Other items are skipped."""
    found = at(value, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def parts(content: object) -> list[str]:
    """The texts of a content field, which is a string or a list of typed parts."""
    found = [text(content), *(text(part, "text") or text(part, "refusal") for part in objects(content))]
    return [part for part in found if part is not None]


def part(value: object, *keys: str) -> Json:
    """The object under these keys, or an empty one."""
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def walk(value: object) -> Iterator[object]:
    """The value, and then every value in it, at any depth."""
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(item)


def leaves(value: object) -> Iterator[object]:
    """Every value that is no list or object, at any depth."""
    return (each for each in walk(value) if not isinstance(each, dict | list))


def map_texts(value: Any, change: Callable[[str, str], str], label: str = "") -> Any:
    """A copy with every key and text changed. `change` also gets the key that a text is the value of."""
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key, ""): map_texts(item, change, key) for key, item in value.items()}
    return change(value, label) if isinstance(value, str) else value


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> Json:
    """`over` laid on `base`. Where both have an object under a key, those are merged in the same way."""
    both = (key for key in over if isinstance(base.get(key), dict) and isinstance(over[key], dict))
    return {**base, **over, **{key: merged(base[key], over[key]) for key in both}}
