"""Typed, frozen records, their one byte encoding, and digests."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from sealrun.errors import EvidenceError

Digest = Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


R = TypeVar("R", bound=Record)


def digest_of(data: bytes) -> Digest:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def hex_of(digest: Digest) -> str:
    return digest.removeprefix("sha256:")


def encode(record: Record) -> bytes:
    """Compact ASCII JSON. Keys keep their order, because the order of arms and topics has meaning."""
    return json.dumps(record.model_dump(mode="json", by_alias=True), separators=(",", ":")).encode()


def decode(kind: type[R], data: bytes, name: str) -> R:
    """Read a stored record. `name` says which one, should it be damaged."""
    try:
        return kind.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"])
        detail = f"{where}: {first['msg']}" if where else first["msg"]
        raise EvidenceError(
            f"{name} is not a valid {kind.__name__} record ({detail}). "
            "It is damaged, or a newer sealrun wrote it."
        ) from None


def now() -> datetime:
    return datetime.now(UTC)
