"""Brings a study.yaml that the user has edited up to date, and keeps the edits and the comments."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any


def merge(
    theirs: dict[str, Any],
    last: Mapping[str, Any],
    ours: Mapping[str, Any],
    decided: Collection[str],
    above: str = "",
) -> Iterator[str]:
    """Make in `theirs` the changes from `last` to `ours`, and yield each key at which that undoes an edit.

    An edit stands, unless a flag has `decided` that key, or it is a key of an arm that has changed.
    """
    for key in {**last, **ours}:
        path, (mine, old, new) = f"{above}{key}", (each.get(key) for each in (theirs, last, ours))
        # A provider's keys make sense only together.
        if above != "providers." and path not in decided and isinstance(mine, dict) and isinstance(new, dict):
            yield from merge(mine, old if isinstance(old, dict) else {}, new, decided, f"{path}.")
            continue
        is_ours = any(f"{each}.".startswith(f"{path}.") for each in decided) or (
            above.startswith("arms.") and old != new
        )
        if mine == new or (mine != old and not is_ours):
            continue
        if mine != old:
            yield path
        if key in ours:
            theirs[key] = new
        else:
            del theirs[key]


def edited(theirs: object, last: object, earlier: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of one mapping that the user changed since `last`, and `earlier` edits that still stand."""
    old = last if isinstance(last, dict) else {}
    mine = theirs if isinstance(theirs, dict) else {}
    return {key: value for key, value in mine.items() if value != old.get(key) or value == earlier.get(key)}
