"""Arithmetic on token counts, in which unknown stays unknown."""

from collections.abc import Iterable

from sealrun.evidence.capture import Usage


def add_usage(parts: Iterable[Usage]) -> Usage | None:
    """None for no parts. A field is null only if it is null in every part."""
    listed = list(parts)
    if not listed:
        return None
    totals = {}
    for field in Usage.model_fields:
        known = [value for part in listed if (value := getattr(part, field)) is not None]
        totals[field] = sum(known) if known else None
    return Usage(**totals)


def total_tokens(usage: Usage | None) -> int:
    """The tokens that are known to have been spent."""
    return 0 if usage is None else (usage.input or 0) + (usage.output or 0)
