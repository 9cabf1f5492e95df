"""The detached signatures, timestamps and receipts that a store keeps beside a freeze or a bundle."""

from typing import Literal, NamedTuple

from sealrun.base.records import Digest, digest_of, hex_of
from sealrun.errors import EvidenceError, InputError
from sealrun.evidence import keys
from sealrun.store.backends.interface import Backend

# Each is also the file's suffix.
Kind = Literal["sig", "tsr", "receipt"]
KINDS: tuple[Kind, ...] = ("sig", "tsr", "receipt")

MOST_BYTES = 1 << 20
MOST_OF_A_KIND = 100
# Of any file in their place, on its way to or from an export or another store.
MAX_COPIED_BYTES = 16 << 20


class Attestation(NamedTuple):
    """One signature, timestamp or receipt, with its file name."""

    name: str
    data: bytes


def attach(backend: Backend, subject: Digest, kind: Kind, data: bytes) -> None:
    """Store an attestation of a freeze or a bundle.

    Named by its contents, so attaching the same bytes again changes nothing.
    """
    key, present = keys.attestations(subject) + _name(kind, data), _keys(backend, subject, kind)
    if key not in present and len(present) >= MOST_OF_A_KIND:
        raise InputError(f"{subject} already has {MOST_OF_A_KIND} .{kind} files, which is the limit.")
    backend.create(key, data)


def attached(backend: Backend, subject: Digest, kind: Kind) -> list[Attestation]:
    """The attestations of one kind. Raises EvidenceError if one is damaged or there are too many."""
    present = _keys(backend, subject, kind)
    if len(present) > MOST_OF_A_KIND:
        raise EvidenceError(f"{subject} has over {MOST_OF_A_KIND} .{kind} files, which sealrun never writes.")
    found = []
    for key in present:
        data = backend.read(key, 0, MOST_BYTES + 1)
        if len(data) > MOST_BYTES or key != keys.attestations(subject) + _name(kind, data):
            raise EvidenceError(f"{key} is damaged: its name does not follow from its bytes. Restore it.")
        found.append(Attestation(_name(kind, data), data))
    return found


def _keys(backend: Backend, subject: Digest, kind: Kind) -> list[str]:
    return [key for key in backend.keys(keys.attestations(subject)) if key.endswith(f".{kind}")]


def _name(kind: Kind, data: bytes) -> str:
    return f"{hex_of(digest_of(data))}.{kind}"
