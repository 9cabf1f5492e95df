"""Search terms for spaced and unspaced scripts, and text that is safe inside a section."""

import re
import unicodedata

# Kana, Han and Hangul: a run of these is not one word.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_RUN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")
_HEADING = re.compile(r"^(?=## (?:Summary|Recent messages|Memory|Question|Messages)\s*$)", re.MULTILINE)


def terms(text: str, indexing: bool = False) -> list[str]:
    """Words, and overlapping pairs of unspaced characters. An index holds the single ones too."""
    found: list[str] = []
    for run, word in _RUN.findall(unicodedata.normalize("NFKC", text).lower()):
        if word:
            found.append(word)
            continue
        found += [run[n : n + 2] for n in range(len(run) - 1)]
        if indexing or len(run) == 1:
            found += run
    return found


def locate(text: str, query: str) -> int:
    """The middle of the longest term of the query that the text holds, or 0."""
    held, plain = set(terms(text, indexing=True)), unicodedata.normalize("NFKC", text)
    for term in sorted((term for term in terms(query) if term in held), key=len, reverse=True):
        whole = rf"(?<![a-z0-9]){term}(?![a-z0-9])" if term.isascii() else re.escape(term)
        if found := re.search(whole, plain, re.IGNORECASE):
            return (found.start() + found.end()) * len(text) // (2 * len(plain))
    return 0


def quoted(text: str) -> str:
    """A history's own Markdown must not open one of the request's sections."""
    return _HEADING.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join(text.split())
