"""Where two JSON documents disagree."""

import json
from collections.abc import Iterator


def differences(claimed: object, found: object, path: str = "") -> Iterator[tuple[str, str, str]]:
    """Each claim that does not hold, as (path, claimed, found).

    Keys that only `found` has are no difference: a later version may derive more than an old bundle sealed.
    """
    if claimed == found:
        return
    if isinstance(claimed, dict) and isinstance(found, dict):
        for key, value in claimed.items():
            inner = f"{path}.{key}".lstrip(".")
            if key in found:
                yield from differences(value, found[key], inner)
            else:
                yield inner, _short(value), "nothing"
    elif isinstance(claimed, list) and isinstance(found, list):
        if len(claimed) != len(found):
            yield path, f"{len(claimed)} items", f"{len(found)} items"
        for index, pair in enumerate(zip(claimed, found, strict=False)):
            yield from differences(*pair, f"{path}[{index}]")
    else:
        yield path, _short(claimed), _short(found)


def _short(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 120 else text[:117] + "..."
