"""Finds paths under a user's home, as Linux, macOS and Windows write them."""

import re

from sealrun.study.credential_rules.engine import Rule, RuleSet

_NAME = r"[\w.@+\x80-\xff-]"
_FIRST = r"[\w\x80-\xff]"
_USER = rf"{_FIRST}(?:{_NAME}*{_FIRST})?"
_SPACED = rf"{_NAME}+(?: {_NAME}+){{0,3}}"
_SEPARATOR = r"(?:\\+|/)"
# Not after a word or a host, where it is part of another path. A flag or a diff's sign may touch it.
_START = (
    r"(?:^|[^\w.~/\x80-\xff-]|[\xe3-\xef]|(?:^|\s)(?:-[A-Za-z]?|\.\.\.)"
    r"|(?:file|unix|sqlite):/{0,3}(?:localhost)?|://file|:///?|/@fs|(?:ssh|sftp)://[\w.@:-]+)"
)
_MOUNT = (
    r"(?:/(?:var|usr|export|data|nfs|net|private|host|host_mnt|mnt(?:/[\w.-]+)?"
    r"|System/Volumes/Data|Volumes/(?:Macintosh\\? HD|[\w.-]+)"
    r"|(?:mnt/|cygdrive/|run/desktop/mnt/host/|host_mnt/)?[a-zA-Z]))?"
)
_WINDOWS = (
    rf"(?i:(?:[a-z]:|[a-z]\$){_SEPARATOR}+(?:users|documents and settings)"
    rf"|[\\/]+wsl(?:\$|\.localhost)[\\/]+[\w.-]+[\\/]+home|/mnt/[a-z]/users)"
)
# The actor's own home, and those that name nobody.
_NOBODYS = re.compile(rb"/home/(?:actor|linuxbrew)(?:/.*)?|/Users/Shared(?:/.*)?|-home-actor(?:-.*)?")


def _is_someones(data: bytes, start: int, end: int) -> bool:
    return not _NOBODYS.fullmatch(data, start, end)


HOME_PATHS = RuleSet(
    [
        Rule(
            "host-path",
            rf"{_START}({_MOUNT}/(?:home|Users)/"
            rf"(?:{_FIRST}{_NAME}*(?:\\? [A-Z\x80-\xff]{_NAME}*){{1,2}}/{_NAME}+|{_USER})"
            rf"(?:/{_NAME}+)*)",
            ("/home/", "/users/"),
            _is_someones,
        ),
        # A name has spaces only if a separator follows, or if it reads as a first and a last name.
        Rule(
            "host-path",
            rf"({_WINDOWS}{_SEPARATOR}(?:(?:{_SPACED}{_SEPARATOR})+{_NAME}*|{_USER}(?: [A-Z]{_NAME}+)?))",
            ("users", "documents and settings", "wsl"),
        ),
        # With no drive, as in HOMEPATH.
        Rule("host-path", rf"""(?:^|[\s="'])(\\+Users(?:\\+{_NAME}+)+)""", ("\\users\\",)),
        # Some CLIs name a project's folder after its path, with dashes.
        Rule(
            "host-path",
            r"\w[/\\]+((?:-home|-Users|[A-Za-z]--Users)-[\w.\x80-\xff-]+)",
            ("-home-", "-users-"),
            _is_someones,
        ),
    ]
)
