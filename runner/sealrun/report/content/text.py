"""Makes text from agents and bundles safe to print, and numbers easy to read."""

import re

SCRIPTED = "The model was scripted. This rehearses the protocol, and is no new evidence about a model."
# Control characters could move the cursor or rewrite what was printed before. Surrogates cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Writes control characters, bidi overrides and lone surrogates as escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"


def total(value: float | None, missing: int) -> str:
    return number(value) + (f" ({missing:,} missing)" if missing else "")
