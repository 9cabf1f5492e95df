"""Removes what is private from free text, by version 1 of the rules. Text that is JSON stays JSON."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import ClassVar

from sealrun.evidence.publication import Kind, Obstacle
from sealrun.study.credential_rules.v1 import credential_spans
from sealrun.wire.traffic_rules import TrafficRules

Span = tuple[int, int, Kind]

# The first group is removed.
_HOST_PATHS = (
    r"(/(?<![\w.~/-]/)(?:home/(?!actor\b)|Users/)[\w.-]+(?:/[\w.@+-]+)*)",
    r"(:\\+Users(?:\\+[\w.-]+)+)",
)
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_JSON_TOKEN = re.compile(rf"(?:({_STRING})(\s*:\s*))?({_STRING}|-?[0-9][0-9.eE+-]*)")
# A shorter text could be anyone's words.
_SHORTEST_LEARNED = 16


class TextRedactor:
    """Puts a mark in place of each credential, identity, host path and match of the user's `patterns`.

    Texts in `spared` stay, and those in `known` are removed wherever they occur.
    """

    version: ClassVar[int] = 1

    def __init__(
        self,
        rules: TrafficRules,
        spared: Collection[str] = (),
        patterns: Sequence[re.Pattern[str]] = (),
        known: dict[str, Kind] | None = None,
    ) -> None:
        self.rules = rules
        self._spared, self._patterns, self._known = spared, patterns, dict(known or {})
        self._done: dict[tuple[str, str], tuple[str, frozenset[Kind]]] = {}
        # What has been removed so far. A second pass finds it where it has no label or shape.
        self.learned: dict[str, Kind] = {}
        self.kinds: set[Kind] = set()
        self.used: set[str] = set()
        # What has kept data from being searched. Version 1 does not say.
        self.obstacles: set[Obstacle] = set()

    def removed(self, text: str, kind: Kind) -> str:
        if not text or MARK.fullmatch(text):
            return text
        self.kinds.add(kind)
        if len(text) >= _SHORTEST_LEARNED:
            self.learned[text] = kind
        return mark(kind)

    def spares(self, text: str) -> bool:
        if text in self._spared:
            self.used.add(text)
        return text in self._spared

    def recognised(self, text: str) -> Iterator[tuple[str, Kind]]:
        """What the built-in rules would remove from this text."""
        return ((text[start:end], kind) for start, end, kind in _recognised(text, self.rules))

    def names(self, names: Iterable[str]) -> dict[str, str]:
        """The published form of each name in one folder."""
        return {name: self.text(name) for name in names}

    def matches_pattern(self, text: str) -> bool:
        return any(found[0] for pattern in self._patterns for found in pattern.finditer(text))

    def follow(self, earlier: "TextRedactor") -> None:
        """Take over what does not depend on the texts that are known, to spare a second pass that work."""

    def forget(self) -> None:
        """Frees the memory that makes repeated texts quick."""
        self._done.clear()

    def take_kinds(self) -> tuple[Kind, ...]:
        """Those removed since the last call."""
        kinds, self.kinds = self.kinds, set()
        return tuple(sorted(kinds))

    def data(self, data: bytes) -> bytes:
        return self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def text(self, text: str, label: str = "") -> str:
        """`label` is the key that the text is the value of."""
        if (text, label) not in self._done:
            outer, self.kinds = self.kinds, set()
            self._done[text, label] = self._text(text, label), frozenset(self.kinds)
            self.kinds = outer
        result, kinds = self._done[text, label]
        self.kinds |= kinds
        return result

    def _text(self, text: str, label: str) -> str:
        if label in self.rules.identity_labels and not self.spares(text):
            return self.removed(text, "identity")
        if is_json(text):
            return self._tokens(text)
        start = len(label) + 3
        if label and (start, start + len(text)) in credential_spans(f'{label}: "{text[:600]}"'):
            return text if self.spares(text) else self.removed(text, "credential")
        pieces, done = [], 0
        for start, end, kind in sorted(self._spans(text), key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [text[done:start], self.removed(text[start:end], kind)]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _tokens(self, text: str) -> str:
        return _JSON_TOKEN.sub(self._token, text)

    def _token(self, found: re.Match[str]) -> str:
        key, colon, value = found.groups()
        if key is None:
            return self._literal(value, "")
        return self._literal(key, "") + str(colon) + self._literal(value, json.loads(key))

    def _literal(self, literal: str, label: str) -> str:
        is_string = literal.startswith('"')
        old = json.loads(literal) if is_string else literal
        new = self.text(old, label if is_string else "")
        return literal if new == old else json.dumps(new)

    def _spans(self, text: str) -> Iterator[Span]:
        yield from (
            span for span in _recognised(text, self.rules) if not self.spares(text[span[0] : span[1]])
        )
        for pattern in self._patterns:
            yield from ((*found.span(), "pattern") for found in pattern.finditer(text) if found[0])
        for known, kind in self._known.items():
            start = text.find(known)
            while start >= 0:
                yield start, start + len(known), kind
                start = text.find(known, start + len(known))


def _recognised(text: str, rules: TrafficRules) -> Iterator[Span]:
    """Where the text has a credential, an identity or a host path, by the built-in rules."""
    yield from ((start, end, "credential") for start, end in credential_spans(text))
    patterns: dict[Kind, tuple[str, ...]] = {"identity": rules.identity_text, "host-path": _HOST_PATHS}
    for kind, each in patterns.items():
        yield from ((*found.span(1), kind) for pattern in each for found in re.finditer(pattern, text))


def is_json(text: str) -> bool:
    """One document, or one on each line."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    return _parses(text) or all(_parses(line) for line in text.split("\n") if line.strip())


def _parses(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


MARK = re.compile(r"\[masked:[a-z-]+\]")


def mark(kind: str) -> str:
    """The text that stands where something of this kind was removed."""
    return f"[masked:{kind}]"


def fits(published: str, live: str) -> bool:
    """Whether the live text equals the published one, if each mark may stand for any text on its line."""
    olds, news = published.split("\n"), live.split("\n")
    return len(olds) == len(news) and all(map(_fits_line, olds, news))


def _fits_line(published: str, live: str) -> bool:
    first, *rest = MARK.split(published)
    if not rest or not live.startswith(first):
        return published == live
    position = len(first)
    for piece in rest[:-1]:
        if (found := live.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return live[position:].endswith(rest[-1])
