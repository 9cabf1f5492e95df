"""Reads promptfoo's prompts, and fills one in as the single message that starts an episode."""

import json
import re
from collections.abc import Iterator

from pydantic import JsonValue

from sealrun.errors import InputError
from sealrun.importers.evals.fields import Fields, as_text
from sealrun.importers.evals.promptfoo.files import DATA, FILE, Files
from sealrun.importers.evals.promptfoo.templates import Values, render

_PATH = re.compile(r"[\w./*\\-]+\.(?:txt|md|j2|jsonl?|ya?ml|csv|[cm]?[jt]s|py)(?::[\w.]+)?|exec:.*")


def templates_of(given: JsonValue, files: Files) -> Iterator[str]:
    """Those of one item of `prompts`. Raises InputError for a program, or a conversation."""
    if isinstance(given, dict):
        given = Fields(given, "a prompt").text("raw", "id", "label")
    written = as_text(given, "a prompt")
    if not written.startswith(FILE) and not _PATH.fullmatch(written):
        yield _message_in(written)
        return
    for path in files.paths(written):
        suffix = path.suffix.lower()
        if suffix in (".csv", ".jsonl"):
            raise InputError(f"{files.source.label(path)} holds a list of prompts. Save each as a text file.")
        if suffix in DATA:
            yield _only_message(files.document(path))
        elif suffix == ".txt":
            parts = re.split(r"(?m)^---[ \t]*$", files.source.text(path))
            yield from (_message_in(part.strip()) for part in parts if part.strip())
        else:
            yield files.source.text(path)


def filled(template: str, values: Values, options: Fields) -> str:
    """The prompt of one test. It takes `prefix` and `suffix` from the options."""
    return render(options.text("prefix") + template + options.text("suffix"), values)


def _message_in(text: str) -> str:
    if not re.match(r'\s*\[\s*\{\s*"(?:role|content)"', text):
        return text
    try:
        return _only_message(json.loads(text))
    except (ValueError, RecursionError):
        return _only_message(None)


def _only_message(messages: JsonValue) -> str:
    match messages:
        case [{"role": "user", "content": str(content)}]:
            return content
    raise InputError("it is a conversation, and an episode starts with one message of the user. Make it one.")
