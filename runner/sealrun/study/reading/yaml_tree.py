"""Builds a tree that keeps each value's line and spelling, within limits on nesting and aliases."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sealrun.study.reading.problems import Problem, ProblemsError, shown
from sealrun.study.reading.text import decode_lines
from sealrun.study.reading.yaml_events import Event, Style, UnreadableError, read_events

MAX_DEPTH = 50
# These two count an alias as a copy of what it names.
MAX_VALUES = 500_000
MAX_CHARACTERS = 64 << 20


@dataclass
class Node:
    """One value of a file, with its line. It is a scalar, unless it has `items` or `entries`."""

    line: int
    text: str = ""
    style: Style = "plain"
    items: list["Node"] | None = None
    # By key: the key's line, and its value.
    entries: dict[str, tuple[int, "Node"]] | None = None
    height: int = field(default=0, repr=False)
    lost: str = ""

    @property
    def is_scalar(self) -> bool:
        return self.items is None and self.entries is None

    @property
    def is_blank(self) -> bool:
        return self.is_null and not self.text

    @property
    def is_null(self) -> bool:
        return self.is_scalar and self.style != "quoted" and self.text in ("", "~", "null", "Null", "NULL")


def read_tree(data: bytes, filename: str) -> tuple[Node, list[Problem]]:
    """Parse YAML or JSON into a tree and its faults. Raises ProblemsError if no tree can be built."""
    stream = read_events(decode_lines(data, filename))
    builder = _Builder(stream, filename)
    try:
        roots = [builder.node(event, 0) for event in stream]
    except UnreadableError as error:
        raise ProblemsError([*builder.problems, Problem(filename, error.line, error.message)]) from None
    if not roots or roots[0].is_null:
        raise ProblemsError([Problem(filename, 1, "the file is empty. Write its keys as `key: value`.")])
    return roots[0], builder.problems


class _Builder:
    def __init__(self, stream: Iterator[Event], filename: str) -> None:
        self.stream, self.filename = stream, filename
        self.problems: list[Problem] = []
        # By name: the node, and how many values and characters it stands for.
        self.anchors: dict[str, tuple[Node, int, int]] = {}
        self.values = self.characters = 0

    def node(self, event: Event, depth: int) -> Node:
        if event.kind == "alias":
            return self._alias(event, depth)
        values, characters = self.values, self.characters
        self._count(event.line, depth, 1, len(event.text))
        node = self._scalar(event) if event.kind == "scalar" else self._collection(event, depth)
        if event.anchor is not None:
            self.anchors[event.anchor] = (node, self.values - values, self.characters - characters)
        return node

    def _alias(self, event: Event, depth: int) -> Node:
        if event.anchor not in self.anchors:
            fix = "Define it earlier with `&`, or put quotes around text that starts with `*`."
            raise UnreadableError(event.line, f"{shown(f'*{event.anchor}')} names no finished anchor. {fix}")
        node, values, characters = self.anchors[event.anchor]
        self._count(event.line, depth + node.height, values, characters)
        return node

    def _count(self, line: int, depth: int, values: int, characters: int) -> None:
        self.values += values
        self.characters += characters
        if depth > MAX_DEPTH:
            raise UnreadableError(line, f"values nest deeper than the limit of {MAX_DEPTH}. Flatten them.")
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            message = f"with its aliases expanded, the file passes the limit of {limits}. Make it smaller."
            raise UnreadableError(line, message)

    def _scalar(self, event: Event) -> Node:
        # Joins the halves of an escaped surrogate pair.
        units = event.text.encode("utf-16-le", "surrogatepass")
        try:
            return Node(event.line, units.decode("utf-16-le"), event.style, lost=event.lost)
        except UnicodeDecodeError:
            self._report(event.line, "a \\u escape is half of a surrogate pair. Write the whole character.")
            return Node(event.line, units.decode("utf-16-le", "replace"), event.style)

    def _collection(self, event: Event, depth: int) -> Node:
        children: list[Node] = []
        while (inner := next(self.stream)).kind != "end":
            children.append(self.node(inner, depth + 1))
        height = 1 + max((child.height for child in children), default=-1)
        if event.kind == "list":
            return Node(event.line, items=children, height=height)
        return Node(event.line, entries=self._entries(children), height=height)

    def _entries(self, children: list[Node]) -> dict[str, tuple[int, Node]]:
        entries: dict[str, tuple[int, Node]] = {}
        written: dict[str, int] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not key.is_scalar:
                self._report(key.line, "a key must be text. Put quotes around text that starts with { or [.")
            elif key.text == "<<" and key.style == "plain":
                self._merge(entries, key.line, value)
            elif key.text in written:
                first = f"first on line {written[key.text]}"
                self._report(key.line, f"duplicate key {shown(key.text)}, {first}. Remove or rename one.")
            else:
                written[key.text] = key.line
                entries[key.text] = (key.line, value)
        return entries

    def _merge(self, entries: dict[str, tuple[int, Node]], line: int, value: Node) -> None:
        for source in [value] if value.items is None else value.items:
            if source.entries is None:
                self._report(line, "`<<` merges mappings only. Give it an alias of one, as in `<<: *name`.")
            for key, entry in (source.entries or {}).items():
                entries.setdefault(key, entry)

    def _report(self, line: int, message: str) -> None:
        self.problems.append(Problem(self.filename, line, message))
