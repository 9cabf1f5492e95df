"""Typed, frozen records, their one byte encoding, and digests."""

import hashlib
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, FailFast, Field, StringConstraints, ValidationError

from sealrun.base.json_values import dump
from sealrun.errors import EvidenceError

Digest = Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]

# For one record of a bundle. A receipt of 20,000 exchanges, or a freeze of 100,000 episodes, has fewer.
MAX_VALUES = 2_000_000
# Stands for an object that a published bundle leaves out, whose true digest could confirm a guess.
WITHHELD: Digest = "sha256:" + "0" * 64


class Record(BaseModel):
    """The base of every stored or printed model. It is immutable, and refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


R = TypeVar("R", bound=Record)
# A list that may be long. Reading stops at its first fault, since a million faults would fill the memory.
Many = Annotated[tuple[R, ...], FailFast()]


def added(default: object) -> Any:
    """The default of a field that a released record lacks.

    The field is left out while it has this value, so that an old record still encodes to the same bytes.
    """
    return Field(default=default, exclude_if=lambda value: value == default)


def digest_of(data: bytes) -> Digest:
    """The name of these bytes in a store: `sha256:` and their hash."""
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest_and_size(
    chunks: Iterable[bytes], write: Callable[[bytes], object] | None = None
) -> tuple[Digest, int]:
    """Hash a stream in bounded memory. Each chunk also goes to `write`, so that a copy takes one pass."""
    hasher, size = hashlib.sha256(), 0
    for chunk in chunks:
        hasher.update(chunk)
        size += len(chunk)
        if write:
            write(chunk)
    return "sha256:" + hasher.hexdigest(), size


def hex_of(digest: Digest) -> str:
    """A digest without its `sha256:` prefix."""
    return digest.removeprefix("sha256:")


def encode(record: Record) -> bytes:
    """The bytes of a record.

    Compact ASCII JSON. Keys keep their order, because the order of arms and topics has meaning.
    """
    return dump(record.model_dump(mode="json", by_alias=True))


def values_in(data: bytes) -> int:
    """At least the number of values in a JSON text, without parsing it."""
    return sum(map(data.count, (b",", b"[", b"{")))


def decode(kind: type[R], data: bytes, name: str, max_values: int | None = None) -> R:
    """Read a stored record. Raises EvidenceError, which calls it `name`, if it is damaged or too large.

    A value of two bytes takes hundreds once it is parsed, so only `max_values` can bound memory.
    """
    if max_values is not None and len(data) > max_values and values_in(data) > max_values:
        raise EvidenceError(f"{name} is past the limit of {max_values:,} values for such a record.")
    try:
        return kind.model_validate_json(data)
    except ValidationError as error:
        raise EvidenceError(
            f"{name} is not a valid {kind.__name__} record ({_first_fault(error)}). "
            "It is damaged, or a newer sealrun wrote it."
        ) from None


def _first_fault(error: ValidationError) -> str:
    # The first cannot be had without building them all.
    if error.error_count() > 10_000:
        return f"{error.error_count():,} faults"
    first = error.errors()[0]
    where = ".".join(str(part) for part in first["loc"])
    return f"{where}: {first['msg']}" if where else first["msg"]


def now() -> datetime:
    """The current time, in UTC."""
    return datetime.now(UTC)
