"""How one container's fetches lie in a spool: a line for each, and a file for each body."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from sealrun.base.records import Record, encode
from sealrun.evidence.fetches import FetchHead
from sealrun.gateway.spool import SpoolWriter

_LIST = "fetches.jsonl"


class SpooledFetch(NamedTuple):
    """One fetch whose bodies are files. An empty body has none."""

    head: FetchHead
    request: Path | None
    response: Path | None


class _Line(Record):
    number: int
    head: FetchHead


def body_file(spool: Path, number: int, side: str) -> Path:
    return spool / f"{number:08d}.{side}"


def write_fetch(spool: SpoolWriter, number: int, head: FetchHead) -> None:
    """Its bodies must be in place already."""
    spool.append(f"{spool.folder}/{_LIST}", encode(_Line(number=number, head=head)) + b"\n")


def read_fetches(spool: Path) -> list[SpooledFetch]:
    """In the order of their requests. Tolerates a torn last line and an absent folder."""
    lines: list[_Line] = []
    with suppress(FileNotFoundError, ValidationError):
        lines.extend(map(_Line.model_validate_json, (spool / _LIST).read_bytes().splitlines()))

    def body(number: int, side: str) -> Path | None:
        path = body_file(spool, number, side)
        return path if path.exists() and path.stat().st_size else None

    lines.sort(key=lambda line: line.number)
    return [
        SpooledFetch(each.head, body(each.number, "request"), body(each.number, "response")) for each in lines
    ]
