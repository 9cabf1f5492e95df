"""Two snapshots as a unified diff, in bounded memory and time."""

import io
import re
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from typing import Literal

from sealrun.base.records import Digest, Record
from sealrun.store.objects.interface import MIB, MemoryObjects, ObjectReader
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.tree_format import Kind, to_bytes

MAX_FILE_BYTES = MIB
MAX_READ_BYTES = 16 * MIB
MAX_PATHS = 10_000
# Comparisons of lines, for one file and for all. They are counted, not timed, so the output never varies.
MAX_FILE_STEPS = 4_000_000
MAX_STEPS = 20_000_000

Omission = Literal["binary", "large", "limit"]

_NEEDS_QUOTES = re.compile(r'[\x00-\x1f\x7f-\x9f"\\\udc80-\udcff]')


class Side(Record):
    """What a path was, or became."""

    kind: Kind
    mode: str
    size: int
    digest: Digest | None
    target: str | None


class PathDiff(Record):
    """How one path differs between two snapshots."""

    path: str
    change: trees.Effect
    before: Side | None
    after: Side | None
    # The hunks of a file's content. Bytes that are not UTF-8 are written as \xNN.
    patch: str
    # Why content that differs has no patch.
    omitted: Omission | None


class Diff(Record):
    """Every path that differs between two snapshots."""

    before: Digest
    after: Digest
    paths: tuple[PathDiff, ...]
    # Paths that differ too, past the limit on how many are listed.
    unlisted: int


def quoted(path: str) -> str:
    """A path as git and patch spell it: in quotes and with octal escapes, unless it is plain text."""
    escaped = _NEEDS_QUOTES.sub(lambda found: "".join(f"\\{byte:03o}" for byte in to_bytes(found[0])), path)
    return path if escaped == path else f'"{escaped}"'


def diff_snapshots(objects: ObjectReader, before: Digest, after: Digest) -> Diff:
    """Compare two snapshots path by path, with a patch for each text file."""
    comparer, paths, unlisted = _Comparer(objects), list[PathDiff](), 0
    for change in trees.diff(objects, before, after):
        if len(paths) < MAX_PATHS:
            paths.append(comparer.compare(change))
        else:
            unlisted += 1
    return Diff(before=before, after=after, paths=tuple(paths), unlisted=unlisted)


def diff_texts(before: Sequence[str], after: Sequence[str]) -> str:
    """The hunks between two lists of lines that have no line breaks."""
    old, new = ([f"{line}\n".encode(errors="backslashreplace") for line in side] for side in (before, after))
    return "".join(_Comparer(MemoryObjects()).hunks(old, new))


class _Matcher(SequenceMatcher[bytes]):
    """difflib can take cubic time. Out of steps, this finds no more matches: a longer diff, still true."""

    b2j: dict[bytes, list[int]]

    def __init__(self, old: Sequence[bytes], new: Sequence[bytes], steps: int) -> None:
        super().__init__(None, old, new)
        self._old, self.steps = old, steps

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if self.steps > 0:
            self.steps -= sum(1 + len(self.b2j.get(line, ())) for line in self._old[alo:ahi])
        if self.steps > 0:
            return super().find_longest_match(alo, ahi, blo, bhi)
        self.steps = 0
        return Match(alo, blo, 0)


class _Comparer:
    def __init__(self, objects: ObjectReader) -> None:
        self._objects, self._bytes, self._steps = objects, MAX_READ_BYTES, MAX_STEPS

    def compare(self, change: trees.Change) -> PathDiff:
        patch, omitted = self._content(_file(change.before), _file(change.after))
        return PathDiff(
            path=quoted(change.path),
            change=change.effect,
            before=_side(change.before),
            after=_side(change.after),
            patch=patch,
            omitted=omitted,
        )

    def _content(self, before: Digest | None, after: Digest | None) -> tuple[str, Omission | None]:
        if before == after:
            return "", None
        sizes = [self._objects.size(digest) for digest in (before, after) if digest]
        if max(sizes) > MAX_FILE_BYTES:
            return "", "large"
        if sum(sizes) > self._bytes:
            return "", "limit"
        self._bytes -= sum(sizes)
        old, new = (self._objects.read(side, MAX_FILE_BYTES) if side else b"" for side in (before, after))
        if b"\0" in old or b"\0" in new:
            return "", "binary"
        # Unlike splitlines, this ends a line at \n alone.
        hunks = self.hunks(io.BytesIO(old).readlines(), io.BytesIO(new).readlines())
        return "".join(hunks), None

    def hunks(self, old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[str]:
        allowed = min(self._steps, MAX_FILE_STEPS)
        matcher = _Matcher(old, new, allowed)
        for group in matcher.get_grouped_opcodes():
            first, last = group[0], group[-1]
            yield f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@\n"
            for tag, old_start, old_end, new_start, new_end in group:
                yield _marked(" " if tag == "equal" else "-", old[old_start:old_end])
                if tag != "equal":
                    yield _marked("+", new[new_start:new_end])
        self._steps -= allowed - matcher.steps


def _file(entry: trees.Entry | None) -> Digest | None:
    return entry.digest if entry and entry.kind == "file" else None


def _side(entry: trees.Entry | None) -> Side | None:
    if entry is None:
        return None
    target = entry.target and quoted(entry.target)
    return Side(
        kind=entry.kind, mode=f"{entry.mode:04o}", size=entry.size, digest=entry.digest, target=target
    )


def _span(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + 1 if end > start else start},{end - start}"


def _marked(mark: str, lines: Sequence[bytes]) -> str:
    marked = "".join(mark + line.decode(errors="backslashreplace") for line in lines)
    return marked + "\n\\ No newline at end of file\n" if lines and not marked.endswith("\n") else marked
