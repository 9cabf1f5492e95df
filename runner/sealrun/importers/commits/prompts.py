"""Makes a task's prompt from a commit's message, less all that would give its fix away."""

import re
from collections.abc import Iterable, Iterator

from sealrun.importers.commits.changes import Change
from sealrun.importers.commits.names import Needs, is_comment, is_declaration

OPENING = "Make this change to the repository."
_TRAILER = re.compile(
    r"(?i)\s*(?:[\w-]+-by|change-id|cc|refs?|pr-url|git-svn-id):|\s*\(cherry picked|-{3,}\s*\Z"
)
_POINTER = r"(?:[\w.-]+/[\w.-]+)?#\d+|\b(?:gh|issues?|pr)[- ]?#?\d+|https?://\S*/(?:issues|pull|commit)/\w+"
REFERENCE = re.compile(rf"(?i){_POINTER}")
_CLOSING = re.compile(
    rf"(?i)[(\[]\s*(?:(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|see)?:?\s*(?:{_POINTER})[,\s]*)+[)\]]"
    rf"|(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|see|refs?|for|in):?\s+)?(?:{_POINTER})"
)
_SAYS_NOTHING = re.compile(
    r"(?i)\b(?:review|feedback|comments?|wip|typos?|fixup|squash|address(?:ed|es)?|tests?)\b"
)
_LEAST_WORDS = 3


def message_of(change: Change, needs: Needs) -> tuple[str, None] | tuple[None, str]:
    """The message as a prompt may have it, or else the reason for which the commit is left out."""
    if gives_away(change, change.commit.subject):
        return None, "the first line of its message holds the fix"
    text = without_fix(change, change.commit.message)
    if len(re.findall(r"\w\w+|[^\x00-\u2e7f]", _SAYS_NOTHING.sub("", text))) < _LEAST_WORDS - bool(
        needs.names
    ):
        return None, "its message says too little to be a prompt"
    return text, None


def without_fix(change: Change, message: str) -> str:
    """Less trailers, pointers to issues, and each block of code or line that has a part of the fix."""
    parts = re.split(r"(?ms)(^\s*```.*?^\s*```[^\n]*)", message.replace("\r\n", "\n"))
    lines: list[str] = []
    for number, part in enumerate(parts):
        if number % 2:
            lines += [] if gives_away(change, part) else [part]
        else:
            kept = (
                line for line in part.split("\n") if not (_TRAILER.match(line) or gives_away(change, line))
            )
            cleaned = ((line, re.sub(r" +(?=[.,]|\Z)", "", _CLOSING.sub("", line))) for line in kept)
            lines += (new for old, new in cleaned if re.search(r"\w", new) or new == old)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip().lstrip(":,. ")


def gives_away(change: Change, text: str) -> bool:
    """Whether a text has a line of code that the fix adds, or quotes an expression of it that no test has."""
    said, lines = squeezed(text), list(logic_in(change.added_code))
    known = squeezed("".join([*change.added_tests, *change.removed_code]))
    quoted = (
        squeezed(span)
        for span in re.findall(r"`([^`\n]+)`", text)
        if re.search(r"[\w)\]] *[-+*/%<>=!&|]+ *\S|\(\w", span)
    )
    return any(line in said and line not in known for line in lines) or any(
        span not in known and any(span in line for line in lines) for span in quoted
    )


def logic_in(lines: Iterable[str]) -> Iterator[str]:
    """Those lines of code that hold logic, with no white space."""
    for line in lines:
        code = squeezed(re.split(r"\s(?:#|//)", line)[0]).rstrip(":;{,")
        is_logic = re.search(r"[=(\[]|^\s*(?:return|raise|throw|yield)\b", line)
        if len(code) >= 8 and is_logic and not (is_comment(line) or is_declaration(line)):
            yield code


def prompt_of(message: str, needs: Needs) -> str:
    parts = [OPENING, message]
    if needs.names:
        listed = (f"- {path}: `{name}`" for path, names in needs.names.items() for name in names)
        parts.append("\n".join(["The tests will use these names, so keep to them:", *listed]))
    if needs.texts:
        parts.append(
            "\n".join(["They look for these exact texts:", *(f"- `{text}`" for text in needs.texts)])
        )
    return "\n\n".join(parts) + "\n"


def squeezed(text: str) -> str:
    return "".join(text.split())
