"""Finds the other files that an instruction file imports, or that a skill's Markdown links to."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

_MOST_FILES = 200
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_IMPORT = re.compile(r"(?<![^\s(*_])@((?:\\ |[^\s\\`*)])+)")
_LINK = re.compile(r"\]\(\s*(?:<([^<>\n]{1,500})>|([^\s()]{1,500}))|^ {0,3}\[[^\]\n]{1,200}\]:\s*(\S+)", re.M)
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]*:|//")


class Mention(NamedTuple):
    """One file's mention of another. `path` is from where `by` is, and `text` is None if nothing is there."""

    by: str
    path: str
    text: str | None

    @property
    def is_outside(self) -> bool:
        """Whether it leads out of the folder that the paths start from."""
        return self.path.startswith(("/", "~/", "../"))

    @property
    def is_likely_file(self) -> bool:
        """`@alice` and `@types/node` are not, unless they exist."""
        return self.text is not None or bool(re.search(r"[^/.]\.[A-Za-z]{2,5}$", self.path))


def imports_in(text: str) -> list[str]:
    """The paths after `@`, outside code."""
    found = (path.partition("#")[0].rstrip(".,;:!?") for path in _IMPORT.findall(_prose(text)))
    return [path.replace("\\ ", " ") for path in found if path]


def links_in(text: str) -> list[str]:
    """The relative paths of Markdown links, outside code."""
    targets = ("".join(groups) for groups in _LINK.findall(_prose(text)))
    paths = (unquote(target.partition("#")[0]) for target in targets if not _ADDRESS.match(target))
    return [path for path in paths if path and not path.startswith(("/", "~"))]


def follow(
    start: Iterable[str], read: Callable[[str], str | None], find: Callable[[str], list[str]]
) -> Iterator[Mention]:
    """Each file that those in `start` lead to, at any depth, once. Only Markdown leads further."""
    pending = list(start)
    seen = set(pending)
    while pending:
        by = pending.pop(0)
        for written in find(read(by) or ""):
            folder = "" if written.startswith("~/") else posixpath.dirname(by)
            path = posixpath.normpath(posixpath.join(folder, written))
            if path not in seen and path.isprintable() and len(seen) < _MOST_FILES:
                seen.add(path)
                yield (found := Mention(by, path, read(path)))
                if found.text and posixpath.splitext(path)[1].lower() in ("", ".md", ".mdc", ".txt"):
                    pending.append(path)


def _prose(text: str) -> str:
    lines, fence = [], ""
    for line in text.splitlines():
        mark = _FENCE.match(line)
        if fence:
            fence = "" if mark and mark[1].startswith(fence) else fence
        elif mark:
            fence = mark[1]
        else:
            lines.append(_CODE_SPAN.sub("", line))
    return "\n".join(lines)
