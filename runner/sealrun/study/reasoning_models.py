"""Which request fields the makers' reasoning models refuse, by the model's name.

A model that is not known here gets the fields that every server takes, and its settings can say otherwise.
"""

import re

# A router puts the maker in front, and a fine-tuned model has a prefix.
_GPT = re.compile(r"(?:.*[/:])?gpt-(\d)(?:\.(\d+))?(?![\d.])")
_O_SERIES = re.compile(r"(?:.*[/:])?o\d(?:-|$)")
_CLAUDE = re.compile(r"(?:.*[/.:])?claude-[a-z]+-(\d)(?:[-.](\d{1,2})(?!\d))?")


def _version(pattern: re.Pattern[str], model: str) -> tuple[int, int]:
    found = pattern.match(model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def refuses_max_tokens(model: str) -> bool:
    """Whether the model takes only `max_completion_tokens` in Chat Completions."""
    return _version(_GPT, model) >= (5, 0) or _O_SERIES.match(model) is not None


def refuses_temperature(model: str, effort: object = None) -> bool:
    """Whether the model takes no `temperature` but its default."""
    if effort == "none" and _version(_GPT, model) >= (5, 1):
        return False
    return refuses_max_tokens(model) or _version(_CLAUDE, model) >= (4, 7)


def refuses_tools(model: str, effort: object = None) -> bool:
    """Whether the model refuses function tools in Chat Completions at this reasoning effort."""
    return effort != "none" and _version(_GPT, model) >= ((5, 4) if effort else (5, 6))
