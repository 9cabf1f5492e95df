"""Searches with RE2, whose time is linear in any text, and only by the rules whose keywords the text has."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import re2

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
# A few short texts would not repay the time that the sieve takes to compile.
_SHORTEST_SIEVED = 256


class Rule(NamedTuple):
    """One thing to look for. Its pattern is in RE2's syntax, and is searched in `one_byte_each` of a text."""

    kind: str
    # What is found is the first group that is not empty, or else the whole match.
    pattern: str
    # Every match has one of these, in any case.
    keywords: tuple[str, ...]
    # Is given the text, and the start and end of what was found.
    accepts: Callable[[bytes, int, int], bool] | None = None
    group: int | None = None


def one_byte_each(text: str) -> bytes:
    """A byte for each character, so that offsets hold for both. All that is not ASCII is above 0x7f.

    So no rule depends on a version of Unicode.
    """
    data = text.encode(errors="surrogatepass")
    return data if len(data) == len(text) else data.translate(None, _CONTINUATION_BYTES)


def _options(case_sensitive: bool = True) -> Any:
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    options.case_sensitive, options.max_mem = case_sensitive, 64 << 20
    return options


def compiled(pattern: str) -> Any:
    """An RE2 expression over bytes."""
    return re2.compile(pattern.encode(), _options())


class _Patterns:
    """Tells in one pass which of many patterns match somewhere."""

    def __init__(self, patterns: Sequence[bytes], case_sensitive: bool) -> None:
        self._count, self._set = len(patterns), re2.Set.SearchSet(_options(case_sensitive))
        # RE2 reports a lack of memory as no match. The last one always matches, which tells the two apart.
        for pattern in (*patterns, b"^"):
            self._set.Add(pattern)
        try:
            self._set.Compile()
        except re2.error:
            self._set = None

    def matching(self, data: bytes) -> Sequence[int]:
        """The numbers of those that may match. None of the others does."""
        found = self._set and self._set.Match(data)
        return sorted(found)[:-1] if found else range(self._count)


class Keywords:
    """Tells in one pass which of many words a text has, in any case."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(dict.fromkeys(words))
        escaped = [b"".join(b"\\x%02x" % byte for byte in one_byte_each(word)) for word in self._words]
        self._patterns = _Patterns(escaped, case_sensitive=False)

    def within(self, data: bytes) -> list[str]:
        """The words that the data may have. None of the others is in it."""
        return [self._words[number] for number in self._patterns.matching(data)]


class RuleSet:
    """Rules, each of which is compiled when a text first needs it.

    `common` are those among them whose keywords most long texts have. One pass tries them all.
    """

    def __init__(self, rules: Sequence[Rule], common: Collection[Rule] = ()) -> None:
        self.rules = rules
        self._compiled: dict[int, Any] = {}
        self._common = [number for number, rule in enumerate(rules) if rule in common]
        self.by_keyword: dict[str, list[int]] = {}
        for number, rule in enumerate(rules):
            for word in rule.keywords:
                self.by_keyword.setdefault(word, []).append(number)

    @cached_property
    def _keywords(self) -> Keywords:
        return Keywords(self.by_keyword)

    @cached_property
    def _sieve(self) -> _Patterns:
        return _Patterns([self.rules[number].pattern.encode() for number in self._common], True)

    def _candidates(self, data: bytes, words: Iterable[str] | None) -> list[int]:
        words = self._keywords.within(data) if words is None else words
        numbers = {number for word in words for number in self.by_keyword.get(word, ())}
        if len(data) >= _SHORTEST_SIEVED and len(numbers.intersection(self._common)) > 1:
            numbers -= set(self._common).difference(self._common[n] for n in self._sieve.matching(data))
        return sorted(numbers)

    def search(self, data: bytes, words: Iterable[str] | None = None) -> Iterator[tuple[int, int, str]]:
        """The start, end and kind of all that is found, rule by rule.

        `words` has every keyword that the data has, if the caller has looked for them already.
        """
        for number in self._candidates(data, words):
            rule, position = self.rules[number], 0
            if number not in self._compiled:
                self._compiled[number] = compiled(rule.pattern)
            pattern = self._compiled[number]
            groups = [rule.group] if rule.group else range(1, pattern.groups + 1)
            while position < len(data) and (found := pattern.search(data, position)):
                start, end = next((s for s in map(found.span, groups) if s[0] < s[1]), found.span())
                if rule.accepts is None or rule.accepts(data, start, end):
                    yield start, end, rule.kind
                # What ends one match may start the next.
                position = max(end, position + 1)
