"""Splits a Markdown file at its headings, and joins it again without some of its sections."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from sealrun.study.manifest.factors import Factor
from sealrun.study.reading.text import decode_text

_LINE = re.compile(r"[^\r\n]*(?:\r\r\n|\r\n?|\n)|[^\r\n]+")
_FRONT_MATTER_ENDS = {"---": ("---", "..."), "+++": ("+++",)}


class Section(NamedTuple):
    """A heading, with all that follows it up to the next heading of its level or a higher one."""

    heading: str
    level: int
    # Counted from 0.
    lines: range
    is_underlined: bool


class Outline:
    """A Markdown file and its sections. Raises ProblemsError if it is not text."""

    def __init__(self, data: bytes, filename: str) -> None:
        self.lines: list[str] = _LINE.findall(decode_text(data, filename))
        self.sections = _sections([line.rstrip("\r\n") for line in self.lines])

    def main_sections(self) -> list[Section]:
        """Those of the highest level that has several headings, so that a lone title is not one."""
        counts = Counter(each.level for each in self.sections)
        level = min((level for level, count in counts.items() if count > 1), default=max(counts, default=0))
        return [each for each in self.sections if each.level == level]

    def headed(self, heading: str) -> list[Section]:
        """The sections with this heading, however its accents and spaces are written."""
        return [each for each in self.sections if each.heading == _plain(heading)]

    def section_of(self, factor: Factor) -> Section | None:
        """None if the factor names no section of this file, or several."""
        found = self.headed(factor.section or "")
        if factor.occurrence is not None:
            found = found[factor.occurrence - 1 : factor.occurrence]
        return found[0] if len(found) == 1 else None

    def without(self, dropped: Collection[Section]) -> bytes:
        """All other lines, in their order and with their own endings, as UTF-8."""
        gone = {number for each in dropped for number in each.lines}
        underlined = {each.lines.start for each in self.sections if each.is_underlined}
        kept: list[str] = []
        for number, line in enumerate(self.lines):
            if number in gone:
                continue
            # An underline would make a heading of the paragraph that now stands right above it.
            if number in underlined and number - 1 in gone and kept and kept[-1].strip():
                kept.append(line[len(line.rstrip("\r\n")) :])
            kept.append(line)
        return "".join(kept).encode()


def _sections(lines: list[str]) -> list[Section]:
    # Most commands meet no such file, and need not import the parser.
    from markdown_it import MarkdownIt

    skipped = _front_matter(lines)
    tokens = MarkdownIt("commonmark").disable("inline").parse("\n" * skipped + "\n".join(lines[skipped:]))
    found: list[Section] = []
    ends = dict.fromkeys(range(1, 7), len(lines))
    for index, token in reversed(list(enumerate(tokens))):
        # A heading in a quotation or a list item is a part of that.
        if token.type == "heading_open" and token.level == 0 and token.map:
            level, start = int(token.tag[1]), token.map[0]
            heading = _plain(tokens[index + 1].content)
            found.append(Section(heading, level, range(start, ends[level]), token.markup in ("=", "-")))
            ends |= dict.fromkeys(range(level, 7), start)
    return found[::-1]


def _front_matter(lines: list[str]) -> int:
    """How many lines it has. CommonMark would take its last key for a heading."""
    ends = _FRONT_MATTER_ENDS.get(lines[0].rstrip(), ()) if len(lines) > 1 and lines[1].strip() else ()
    return next((number for number, line in enumerate(lines[1:], 2) if line.rstrip() in ends), 0)


def _plain(heading: str) -> str:
    return " ".join(unicodedata.normalize("NFC", heading).split())
