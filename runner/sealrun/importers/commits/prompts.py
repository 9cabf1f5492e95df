"""Makes a task's prompt from a commit's message, less all that would give its fix away."""

import re
from collections.abc import Iterable, Iterator

from sealrun.importers.commits.changes import Change
from sealrun.importers.commits.declarations import is_comment, is_declaration
from sealrun.importers.commits.names import Needs

OPENING = "Make this change to the repository."
_TRAILER = re.compile(
    r"(?i)\s*(?:[\w-]+-by|change-id|cc|refs?|pr-url|git-svn-id):|\s*\(cherry picked|-{3,}\s*\Z"
)
_POINTER = r"(?:[\w.-]+/[\w.-]+)?#\d+|\b(?:gh|issues?|pr)[- ]?#?\d+|https?://\S*/(?:issues|pull|commit)/\w+"
REFERENCE = re.compile(rf"(?i){_POINTER}")
_VERB = r"\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|see|refs?):?\s+"
_CLOSING = re.compile(
    rf"(?i) ?[(\[] *(?:(?:{_VERB})?(?:{_POINTER})[, ]*)+[)\]]| ?(?:{_VERB})?(?<![\w&])(?:{_POINTER})\b"
)
_SAYS_NOTHING = re.compile(
    r"(?i)\b(?:review|feedback|comments?|wip|typos?|fixup|squash|address(?:ed|es)?|tests?)\b"
)
_PIECE = re.compile(r"(?m)^ *```(?s:.*?)^ *```.*\n?|^.+\n?(?:(?! *(?:[-*+] |```)).+\n?)*|\n")
_NAME = re.compile(r"-*[\w.:/-]+(?:\(\))?")
_LOGIC = re.compile(r"[=(\[]|^\s*(?:(?:return|raise|throw|yield)\b|(?:if|elif|while|for)\b.*[:{]\s*\Z)")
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
    """Less trailers, pointers to issues, and each paragraph, item or block of code with a part of the fix."""
    lines = (line for line in message.replace("\r\n", "\n").split("\n") if not _TRAILER.match(line))
    first, _, rest = "\n".join(map(_without_pointers, lines)).strip().partition("\n")
    kept = (piece for piece in (f"{first}\n", *_PIECE.findall(rest)) if not gives_away(change, piece))
    return re.sub(r"\n{3,}", "\n\n", "".join(kept)).strip()


def _without_pointers(line: str) -> str:
    rest, count = _CLOSING.subn("", line)
    return line if not count else rest.lstrip(":,. ").rstrip() if re.search(r"\w", rest) else ""


def gives_away(change: Change, text: str) -> bool:
    """Whether a text has a line of code that the fix adds, or quotes an expression that only the fix has."""
    said, lines = squeezed(text), list(logic_in(change.added_code))
    known = squeezed("".join([*change.added_tests, *change.removed_code]))
    spans = (squeezed(span) for span in re.findall(r"`([^`\n]+)`", text) if not _NAME.fullmatch(span))
    quoted = [span for span in spans if len(span) > 2 and span not in known]
    return any((line in said and line not in known) or any(span in line for span in quoted) for line in lines)


def logic_in(lines: Iterable[str]) -> Iterator[str]:
    """Those lines of code that hold logic, with no white space."""
    for line in lines:
        code = squeezed(re.split(r"\s(?:#|//)", line)[0]).rstrip(":;{,")
        if len(code) >= 8 and _LOGIC.search(line) and not (is_comment(line) or is_declaration(line)):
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
