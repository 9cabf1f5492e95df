"""Makes text from agents and bundles safe to print, and numbers easy to read."""

SCRIPTED = "The model was scripted. This rehearses the protocol, and is no new evidence about a model."


def number(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"


def total(value: float | None, missing: int) -> str:
    return number(value) + (f" ({missing:,} missing)" if missing else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
