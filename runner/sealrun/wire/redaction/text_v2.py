"""Version 2 of the rules for text and files: it decodes before it searches, and withholds what it cannot."""

import codecs
import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from sealrun.evidence.publication import Kind
from sealrun.study.credential_rules.decoding import Reading, readings
from sealrun.study.credential_rules.engine import Keywords
from sealrun.study.credential_rules.own import LABEL_WORDS
from sealrun.study.credential_rules.v2 import credential_rules, credentials_in
from sealrun.wire.redaction import packed, thoughts
from sealrun.wire.redaction.home_paths import HOME_PATHS
from sealrun.wire.redaction.pieces import PIECE_KEYS, rewrite_texts
from sealrun.wire.redaction.text import MARK, TextRedactor, is_json, mark
from sealrun.wire.traffic_rules import TrafficRules

# The longer marks come first, since one of them starts with a shorter one.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNMARKED_UTF16 = re.compile(rb"((?:[\t\n\r -~]\x00){8})|(?:\x00[\t\n\r -~]){8}")
# A line that ends with a JSON object. `data:`, a time or a logger's name may stand before it.
_EVENT_LINE = re.compile(r'(?m)^([^{\n]{0,200})(\{[ \t]*".*\})(?=[ \t\r]*$)')
_EVENT_WORDS = frozenset((*thoughts.EVENT_WORDS, *(f'{key}"' for key in PIECE_KEYS)))
_TAGS = frozenset(("<think", "<thought", "<reasoning", "[think]", "<seed:think"))
_OPENING_CHOICE = re.compile(r"\(\?:(\w+(?:\|\w+)+)\)(?![?*{])[^|]*")
_KNOWN_START = 16
_LONGEST_LABELLED = 500


class _Found(NamedTuple):
    start: int
    end: int
    kind: Kind
    # As it reads when decoded.
    value: str


# The hints in one reading of a text, and what the built-in rules find there.
_Scan = tuple[list[str], list[tuple[int, int, Kind]]]


class TextRedactorV2(TextRedactor):
    """As TextRedactor, with a scanner's rules, in every reading of a text."""

    version = 2

    def __init__(
        self,
        rules: TrafficRules,
        spared: Collection[str] = (),
        patterns: Sequence[re.Pattern[str]] = (),
        known: dict[str, Kind] | None = None,
    ) -> None:
        super().__init__(rules, spared, patterns, known)
        self._by_start: dict[str, list[str]] = {}
        for text in self._known:
            self._by_start.setdefault(text[:_KNOWN_START], []).append(text)
        self._known_starts = Keywords(self._by_start) if self._known else None
        self._hints, self._words = _hints(rules), _words(rules)
        # By a text's hash and the number of a reading.
        self._scans: dict[tuple[bytes, int], _Scan] = {}

    def follow(self, earlier: TextRedactor) -> None:
        if isinstance(earlier, TextRedactorV2) and earlier.rules == self.rules:
            self._scans = earlier._scans

    def recognised(self, text: str) -> Iterator[tuple[str, Kind]]:
        for reading in readings(text):
            spans = self._built_in(reading, self._words.within(reading.data))
            yield from ((reading.text[start:end], kind) for start, end, kind in spans)

    def matches_pattern(self, text: str) -> bool:
        texts = (each.text for each in readings(text)) if self._patterns else ()
        return any(found[0] for read in texts for each in self._patterns for found in each.finditer(read))

    def names(self, names: Iterable[str]) -> dict[str, str]:
        """Where two mask alike, the later one gets a number. A name that stays as it is keeps its place."""
        masked = {name: self.text(name) for name in names}
        taken = {name for name, new in masked.items() if name == new}
        counts: dict[str, int] = {}
        for name, new in masked.items():
            if name != new:
                cut = max((found.end() for found in MARK.finditer(new)), default=len(new))
                while masked[name] in taken:
                    counts[new] = counts.get(new, 1) + 1
                    masked[name] = f"{new[:cut]}~{counts[new]}{new[cut:]}"
                taken.add(masked[name])
        return masked

    def data(self, data: bytes) -> bytes:
        """A packed file stays or goes whole: no two versions of a compressor need give the same bytes."""
        if not packed.is_packed(data):
            return self._unpacked(data)
        earlier = set(self.kinds)
        try:
            # All of it is searched, to learn every secret in it.
            changed = [self._unpacked(part) != part for part in packed.Unpacker().contents(data)]
        except packed.UnsearchableError as error:
            self.obstacles = {error.obstacle}
            self.kinds = earlier | {"unsearched"}
            return mark("unsearched").encode()
        if not any(changed):
            return data
        self.obstacles.clear()
        self.kinds.add("archive")
        return mark("archive").encode()

    def _unpacked(self, data: bytes) -> bytes:
        if packed.is_media(data):
            self.obstacles.add("media")
        start, encoding = next(
            ((b, name) for b, name in _BYTE_ORDER_MARKS.items() if data.startswith(b)), (b"", "")
        )
        if unmarked := _UNMARKED_UTF16.match(data):
            encoding = "utf-16-le" if unmarked[1] else "utf-16-be"
        if encoding:
            try:
                text = data[len(start) :].decode(encoding, "surrogatepass")
                data = start + self._once(text).encode(encoding, "surrogatepass")
            except UnicodeDecodeError:
                pass
        # Wide text too, since another program may have added plain lines to it.
        return self._once(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def _once(self, text: str) -> str:
        """Files are told apart by their digests, so their text need not be remembered."""
        return self._text(text, "")

    def output(self, text: str) -> str:
        """What a program printed, without its reasoning-like events."""
        return self._events(text, is_output=True) if _EVENT_WORDS.intersection(self._hinted(text)) else text

    def models_words(self, text: str) -> str:
        """What a model said, without what it thought between tags."""
        spans = thoughts.tagged(text, is_models=True) if "<" in text or "[" in text else ()
        found = (_Found(start, end, "reasoning", text[start:end]) for start, end in spans)
        return self._replaced(text, [each for each in found if not self.spares(each.value)])

    def thought(self, text: str) -> str:
        """The mark for a text that is reasoning. It is learned as a program would print it."""
        return self.removed(text.strip(), "reasoning") or text

    def _hinted(self, text: str) -> list[str]:
        return self._words.within(Reading(text).data)

    def _text(self, text: str, label: str) -> str:
        if label in self.rules.identity_labels and not self.spares(text):
            return self.removed(text, "identity")
        if len(text) < 4 and not self._patterns:
            return text
        found, hints = self._search(text)
        if "{" in text and _EVENT_WORDS.intersection(hints) and (new := self._events(text, False)) != text:
            text = new
            found, hints = self._search(text)
        # Some things can be seen only in a JSON text's own strings.
        if (found or self._patterns or hints - _EVENT_WORDS) and is_json(text):
            return self._json(text)
        return self._replaced(text, [*found, *self._labelled(text, label)])

    def _json(self, text: str) -> str:
        first, _, rest = text.partition("\n")
        if rest.strip() and is_json(first):
            return "\n".join(map(self._once, text.split("\n")))
        text = self._tokens(text)
        # A field's name may be another field's value, as in {"name": "PASSWORD", "value": "..."}.
        whole = [
            _Found(start, end, "credential", text[start:end])
            for start, end, _ in credentials_in(Reading(text))
            if text[start - 1] == '"' == text[end : end + 1]
            and not {'"', "\\"} & {*text[start:end]}
            and text[max(0, start - 40) : start - 1].rstrip().endswith((":", ",", "["))
            and not self.spares(text[start:end])
        ]
        masked = self._replaced(text, whole)
        return masked if not whole or is_json(masked) else text

    def _labelled(self, text: str, label: str) -> Iterator[_Found]:
        if not _may_be_secret(label):
            return
        before = len(label) + 3
        shown = text[:_LONGEST_LABELLED].replace('"', "'").replace("\n", " ")
        for start, end, _ in credentials_in(Reading(f'{label}: "{shown}"')):
            is_all = end - before >= len(shown)
            start, end = start - before, len(text) if is_all else end - before
            if start >= 0 and not self.spares(text[start:end]) and not self.spares(text):
                yield _Found(start, end, "credential", text[start:end])

    def _search(self, text: str) -> tuple[list[_Found], set[str]]:
        """What is to be removed, and the words that call for a closer look."""
        found, all_hints = [], set[str]()
        hashed = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        for number, reading in enumerate(readings(text)):
            if (hashed, number) not in self._scans:
                words = self._words.within(reading.data)
                hints = [word for word in words if word in self._hints]
                self._scans[hashed, number] = hints, list(self._built_in(reading, words))
            (hints, built_in), read = self._scans[hashed, number], reading.text
            spans = [span for span in built_in if not self.spares(read[span[0] : span[1]])]
            for pattern in self._patterns:
                spans += [(*each.span(), "pattern") for each in pattern.finditer(read) if each[0]]
            starts = self._known_starts.within(reading.data) if self._known_starts else []
            for known in (known for start in starts for known in self._by_start[start]):
                position = read.find(known)
                while position >= 0:
                    spans.append((position, position + len(known), self._known[known]))
                    position = read.find(known, position + len(known))
            all_hints.update(hints, starts)
            found += [
                _Found(*reading.written(start, end), kind, read[start:end]) for start, end, kind in spans
            ]
        return found, all_hints

    def _built_in(self, reading: Reading, words: Collection[str]) -> Iterator[tuple[int, int, Kind]]:
        yield from ((start, end, "credential") for start, end, _ in credentials_in(reading, words))
        yield from ((start, end, "host-path") for start, end, _ in HOME_PATHS.search(reading.data, words))
        if _TAGS.intersection(words):
            yield from ((start, end, "reasoning") for start, end in thoughts.tagged(reading.text))
        for pattern, openings in _identity_patterns(self.rules):
            if not openings or any(word in reading.text for word in openings):
                yield from ((*found.span(1), "identity") for found in pattern.finditer(reading.text))

    def _replaced(self, text: str, found: Sequence[_Found]) -> str:
        pieces, done = [], 0
        for start, end, kind, value in sorted(found, key=lambda each: (each.start, -each.end)):
            if start >= done:
                pieces += [text[done:start], self.removed(value, kind)]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _events(self, text: str, is_output: bool) -> str:
        """For a saved stream or a log of events, as one JSON document or with an event on each line."""
        if "\n" in text.strip() and isinstance(document := _parsed(text), dict | list):
            (new,) = self._rewritten([document], is_output)
            return text if new == document else json.dumps(new, indent=2) + text[len(text.rstrip()) :]
        if text.startswith("[") and isinstance(document := _parsed(text), list):
            (new,) = self._rewritten([document], is_output)
            return text if new == document else json.dumps(new) + text[len(text.rstrip()) :]
        parts = _EVENT_LINE.split(text)
        events = {i: event for i in range(2, len(parts), 3) if (event := _parsed(parts[i])) is not None}
        for i, new in zip(events, self._rewritten(list(events.values()), is_output), strict=True):
            if new != events[i]:
                parts[i] = json.dumps(new, separators=None if '": ' in parts[i] else (",", ":"))
        return "".join(parts)

    def _rewritten(self, documents: list[Any], is_output: bool) -> list[Any]:
        copies = [thoughts.without_reasoning(each, self.thought, is_output) for each in documents]
        events = (event for each in copies for event in (each if isinstance(each, list) else [each]))
        rewrite_texts(events, lambda _, whole: self.text(whole), only_pieces=True)
        return copies


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


@cache
def _hints(rules: TrafficRules) -> frozenset[str]:
    """The words that call for a closer look."""
    return frozenset((*_EVENT_WORDS, *_TAGS, *rules.identity_labels))


@cache
def _words(rules: TrafficRules) -> Keywords:
    """The hints and the keywords of all rules, so that one pass finds them."""
    return Keywords([*sorted(_hints(rules)), *credential_rules().by_keyword, *HOME_PATHS.by_keyword])


@cache
def _identity_patterns(rules: TrafficRules) -> list[tuple[re.Pattern[str], list[str]]]:
    """Each with the words that it opens with, if it has a choice of them. `re` is slow to find those."""
    choices = (
        (pattern, _OPENING_CHOICE.fullmatch(pattern)) for pattern in dict.fromkeys(rules.identity_text)
    )
    return [(re.compile(pattern), found[1].split("|") if found else []) for pattern, found in choices]


@lru_cache(maxsize=4096)
def _may_be_secret(label: str) -> bool:
    return any(word in label.lower() for word in (*LABEL_WORDS, "密"))
