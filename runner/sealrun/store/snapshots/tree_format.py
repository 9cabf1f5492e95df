"""The one byte encoding of a folder's listing. Digests depend on it, so it can never change."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple
from urllib.parse import unquote_to_bytes

from sealrun.base.records import Digest, digest_of
from sealrun.errors import EvidenceError, InputError
from sealrun.store.objects.interface import MIB, ObjectReader, ObjectWriter

MAX_TREE_BYTES = 128 * MIB
MAX_NAME_BYTES = 1023
MAX_TARGET_BYTES = 4095
LINK_MODE = 0o777

# "shared" is a folder that containers mount read-only. Comparing and walking snapshots do not enter it.
Kind = Literal["file", "folder", "shared", "link", "special"]


class TooLargeError(InputError):
    """A folder is past a limit on bytes, files or depth."""


class Entry(NamedTuple):
    """One name in a folder. Bytes of `name` and `target` that are not UTF-8 are surrogate escapes."""

    name: str
    kind: Kind
    mode: int
    digest: Digest | None = None
    size: int = 0
    target: str | None = None


_EMPTY_TREE = b"[]\n"
EMPTY: Digest = digest_of(_EMPTY_TREE)

# Percent escapes, not JSON's: JSON has several spellings of one string, and none for a stray byte.
_NEEDS_ESCAPE = re.compile(r'[\x00-\x1f\x7f"\\%\udc80-\udcff]')
_TEXT = r'[^\x00-\x1f\x7f"\\]{1,12285}'
_MODE = r'"mode":"([0-7]{4})"'
_DIGEST = r'"digest":"(sha256:[0-9a-f]{64})"'
_LINE = re.compile(
    rf'\{{"name":"({_TEXT})","kind":"(?:'
    rf'file",{_MODE},"size":(0|[1-9][0-9]{{0,17}}),{_DIGEST}'
    rf'|(folder|shared)",{_MODE},{_DIGEST}'
    rf'|link","target":"({_TEXT})"'
    rf'|special",{_MODE}'
    r")\}(?:,\n(?=\{)|\n\]\n\Z)".encode()
)


def to_bytes(text: str) -> bytes:
    """The bytes of a name in a snapshot."""
    # Not os.fsencode, so that the locale cannot change a digest.
    return text.encode("utf-8", "surrogateescape")


def to_text(raw: bytes) -> str:
    """A file's name as text. Bytes that are not UTF-8 become surrogate escapes."""
    return raw.decode("utf-8", "surrogateescape")


def _escape(raw: bytes) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", to_text(raw))


def _unescape(written: bytes) -> bytes:
    if written.isascii() and b"%" not in written:
        return written
    raw = unquote_to_bytes(written)
    if _escape(raw).encode() != written:
        raise ValueError(f"{written[:80]!r} is not escaped in the canonical way")
    return raw


def _checked_name(raw: bytes) -> bytes:
    if raw in (b"", b".", b"..") or b"/" in raw or b"\0" in raw or len(raw) > MAX_NAME_BYTES:
        raise ValueError(f"{to_text(raw[:80])!r} cannot be the name of a file")
    return raw


def _checked_target(raw: bytes) -> bytes:
    if not raw or b"\0" in raw or len(raw) > MAX_TARGET_BYTES:
        raise ValueError(f"{to_text(raw[:80])!r} cannot be the target of a link")
    return raw


def _line(name: bytes, entry: Entry) -> str:
    start = f'{{"name":"{_escape(name)}","kind":"{entry.kind}",'
    if entry.kind == "link":
        return f'{start}"target":"{_escape(_checked_target(to_bytes(entry.target or "")))}"}}'
    start += f'"mode":"{entry.mode & 0o7777:04o}"'
    if entry.kind == "special":
        return start + "}"
    if entry.digest is None:
        raise ValueError(f"{entry.name!r} has no digest")
    if entry.kind == "file":
        start += f',"size":{entry.size}'
    return f'{start},"digest":"{entry.digest}"}}'


def encode_tree(entries: Iterable[Entry]) -> bytes:
    """The bytes of a folder's listing. Raises InputError for a name that cannot be stored."""
    lines: dict[bytes, str] = {}
    try:
        for entry in entries:
            name = _checked_name(to_bytes(entry.name))
            if name in lines:
                raise ValueError(f"{entry.name!r} is there twice")
            lines[name] = _line(name, entry)
    except ValueError as error:
        raise InputError(f"Cannot store a folder: {error}. Rename that entry.") from None
    if not lines:
        return _EMPTY_TREE
    return ("[\n" + ",\n".join([lines[name] for name in sorted(lines)]) + "\n]\n").encode()


def _entry(name: str, found: re.Match[bytes]) -> Entry:
    _, file_mode, size, file_digest, kind, folder_mode, folder_digest, target, special_mode = found.groups()
    if file_mode:
        return Entry(name, "file", int(file_mode, 8), file_digest.decode(), int(size))
    if folder_mode:
        return Entry(
            name, "shared" if kind == b"shared" else "folder", int(folder_mode, 8), folder_digest.decode()
        )
    if target:
        return Entry(name, "link", LINK_MODE, target=to_text(_checked_target(_unescape(target))))
    return Entry(name, "special", int(special_mode, 8))


def _decode_tree(data: bytes) -> list[Entry]:
    # A grammar in place of a JSON parser accepts only the canonical bytes, and stops at the first wrong one.
    if not data.startswith(b"[\n{"):
        raise ValueError("it is not a list of entries")
    entries: list[Entry] = []
    position, previous = 2, b""
    while position < len(data):
        found = _LINE.match(data, position)
        if found is None:
            raise ValueError(f"entry {len(entries) + 1} is malformed")
        name = _checked_name(_unescape(found[1]))
        if name <= previous:
            raise ValueError(f"{to_text(name)!r} is repeated or out of order")
        entries.append(_entry(to_text(name), found))
        position, previous = found.end(), name
    return entries


def read_tree(objects: ObjectReader, digest: Digest) -> list[Entry]:
    """One folder's entries, in the order of their names' bytes."""
    if digest == EMPTY:
        return []
    data = objects.read(digest, MAX_TREE_BYTES)
    try:
        return _decode_tree(data)
    except ValueError as error:
        raise EvidenceError(f"Object {digest} is not a valid snapshot: {error}.") from None


def write_tree(writer: ObjectWriter, entries: Iterable[Entry]) -> Digest:
    """Store a folder's listing, and return its digest."""
    data = encode_tree(entries)
    if len(data) > MAX_TREE_BYTES:
        raise TooLargeError(
            f"One folder has so many files that its listing passes the limit of {MAX_TREE_BYTES:,} bytes. "
            "Spread them over several folders."
        )
    return writer.put(data)
