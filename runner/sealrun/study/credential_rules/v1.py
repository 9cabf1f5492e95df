"""Finds credentials by their shape or their label, as version 1 of the redaction rules does."""

import re
from collections.abc import Iterator

_LABEL = (
    r"(?:api[ _-]?key|(?:access|secret|private|account)[_-]?key|secret|token|passw(?:or)?d|passphrase"
    r"|密码|密钥)"
)
_ASSIGNED = rf"(?i){_LABEL}(?:\\?[\"'])?[ \t]{{0,8}}(?:=>|:=|[=:\uff1a])[ \t]{{0,8}}"
# Not \b, since Chinese puts no space before a key.
_START = r"(?<![A-Za-z0-9_-])"
# In order: a shape says more than a label. The group `secret`, or else the whole match, is replaced.
_RULES = tuple(
    (kind, re.compile(pattern))
    for kind, pattern in (
        (
            "private-key",
            r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----.*?(?:-----END [A-Z ]{1,50}-----|\Z)",
        ),
        (
            "api-key",
            _START + r"(?:sk-[A-Za-z0-9_-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"
            r"|(?:gh[pousr]|hf|npm|gsk)_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{22,}"
            r"|(?:glpat|xox[abeprs]|xapp)-[A-Za-z0-9_-]{16,}|(?:pypi|xai)-[A-Za-z0-9_-]{50,}"
            r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{35}|ya29\.[A-Za-z0-9_-]{20,})",
        ),
        ("jwt", _START + r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*"),
        ("url-password", r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,200})@"),
        (
            "authorization",
            r"(?i)(?:authorization[\"']?[:=] ?[\"']?(?:basic|token|bearer) |bearer (?=[a-z._~+/-]{0,80}\d))"
            r"(?P<secret>[a-z0-9._~+/-]{8,}=*)",
        ),
        ("labelled", _ASSIGNED + r"\\?(?P<quote>[\"'`])(?P<secret>[^\n]{4,500}?)\\?(?P=quote)"),
        ("labelled", _ASSIGNED + r"(?P<secret>(?![\"'`\\])[!#-&(-+\--:<-~]{6,})"),
        (
            "labelled",
            rf"(?i)(?:--[a-z-]{{0,20}}{_LABEL}|{_LABEL} is) (?P<secret>(?=\S{{0,80}}\d)[!-~]{{6,}})",
        ),
    )
)
# A rule runs only on text that has one of its hints, since looking for a word is many times faster.
_HINTS = {
    "private-key": ("private key",),
    "api-key": ("-", "_", "akia", "asia", "aiza", "ya29."),
    "jwt": ("eyj",),
    "url-password": ("://",),
    "authorization": ("authorization", "bearer"),
    "labelled": ("key", "secret", "token", "pass", "密"),
}
# A value that is masked already, or that only says where the credential is kept.
_NO_SECRET = re.compile(
    r"\[masked:[a-z-]+\]\W*|\$\{?[A-Z_][A-Z0-9_]*\}?|<[^>]*>|\*+|os\.(?:environ|getenv)\b.*|process\.env\b.*"
)


def credential_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each credential in a text. Spans of different rules may overlap."""
    return [span for _, rule in _rules_for(text) for span in _spans(rule, text)]


def _rules_for(text: str) -> list[tuple[str, re.Pattern[str]]]:
    lowered = text.lower()
    return [(kind, rule) for kind, rule in _RULES if any(hint in lowered for hint in _HINTS[kind])]


def _spans(rule: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    spans = (match.span("secret" if "secret" in rule.groupindex else 0) for match in rule.finditer(text))
    return ((start, end) for start, end in spans if not _NO_SECRET.fullmatch(text[start:end]))
