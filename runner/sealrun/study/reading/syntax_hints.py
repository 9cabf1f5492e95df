"""Names the usual causes of a syntax error, from the line that a parser refused."""

import re
from collections.abc import Iterable

# What comes along with text copied from a web page, a chat or a word processor.
_PASTED = (
    (r"[ -]*(?:[\w.]+:?)?\u00a0", "this line has a no-break space. Type an ordinary space there."),
    (r"```", "this line is a Markdown fence. Remove it, and its twin."),
    (r"\{\\rtf", "this is a rich text document. Save it as plain text."),
)
_NOT_YAML = (*_PASTED, (r"\s*(?://|/\*)", "this is not a comment in YAML or JSON. Start comments with #."))
_NOT_JSON = (
    *_PASTED,
    (r"\s*(?://|/\*|#)", "JSON has no comments. Remove this one."),
    (r"[\s{\[]*[\u201c\u201e']", 'JSON has only straight double quotes. Type " in place of the others.'),
    (r".*,\s*[}\]][\s}\],]*$", "JSON allows no comma before a closing bracket. Remove it."),
)


def yaml_cause(line: str) -> str | None:
    """Why a YAML parser may have refused this line, with the fix. None if no usual cause fits."""
    return _first(_NOT_YAML, line)


def json_cause(line: str) -> str | None:
    """Why a JSON parser may have refused this line, with the fix. None if no usual cause fits."""
    return _first(_NOT_JSON, line)


def _first(causes: Iterable[tuple[str, str]], line: str) -> str | None:
    return next((message for pattern, message in causes if re.match(pattern, line)), None)
