"""Compares a document with the one that a release gave. Fields may be added, and none may go."""


def changes(old, new, derived, path="", is_derived=False):
    """The places where `new` lacks or changes something of `old`.

    `derived` matches the paths, such as `.episodes[3].treatment`, at and below which values may change.
    """
    is_derived = is_derived or bool(derived.fullmatch(path))
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from changes(value, new[key], derived, f"{path}.{key}", is_derived)
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and (is_derived or len(old) == len(new)):
        for position, pair in enumerate(zip(old, new, strict=False)):
            yield from changes(*pair, derived, f"{path}[{position}]", is_derived)
    elif not is_derived and old != new:
        yield f"{path} was {old!r}, and is {new!r}"
