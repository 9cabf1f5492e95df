"""A journal: create-only entries, each of which names the digest of the one before it."""

from typing import NamedTuple

from sealrun.base.records import MAX_VALUES, Digest, decode, digest_of, encode
from sealrun.errors import EvidenceError, HeldError
from sealrun.evidence import keys
from sealrun.evidence.journals.entries import Entry, Event
from sealrun.store.backends.interface import Backend
from sealrun.store.objects.interface import ObjectReader

MAX_ENTRIES = 100_000


class Line(NamedTuple):
    """A journal entry as it was read: its digest, its bytes and its event."""

    digest: Digest
    data: bytes
    event: Event


class Journal:
    """The entries of one journal, oldest first. `root` is the digest of the run's record."""

    def __init__(self, root: Digest) -> None:
        self.root = root
        self.lines: list[Line] = []

    @property
    def head(self) -> Digest:
        return self.lines[-1].digest if self.lines else self.root

    @property
    def events(self) -> list[Event]:
        return [line.event for line in self.lines]

    @classmethod
    def sealed(
        cls,
        objects: ObjectReader,
        root: Digest,
        head: Digest,
        name: str = "",
        owners: dict[Digest, str] | None = None,
    ) -> "Journal":
        """Follow the links back from a bundle's head. Digests cannot form a loop, so this ends.

        `owners` names the journal of each entry read so far. If journals could share entries, a small
        bundle could make us read one long journal a million times.
        """
        journal = cls(root)
        while head != root:
            if owners is not None and owners.setdefault(head, name) != name:
                raise EvidenceError(f"The journal of {name} shares the entry {head} with {owners[head]}.")
            if len(journal.lines) >= MAX_ENTRIES:
                raise EvidenceError(f"The journal that holds {head} has over {MAX_ENTRIES:,} entries.")
            data = objects.read(head)
            entry = decode(Entry, data, f"The journal entry {head}", MAX_VALUES)
            journal.lines.append(Line(head, data, entry.event))
            head = entry.previous
        journal.lines.reverse()
        return journal

    def catch_up(self, backend: Backend, prefix: str) -> "Journal":
        """Read the entries that the store holds beyond those known."""
        known = keys.numbered(prefix, len(self.lines))
        for key in (key for key in backend.keys(prefix) if key > known):
            data = backend.read(key)
            entry = decode(Entry, data, f"The journal entry {key}", MAX_VALUES)
            if key != keys.numbered(prefix, len(self.lines) + 1) or entry.previous != self.head:
                raise EvidenceError(
                    f"The journal entry {key} follows {entry.previous}, not {self.head}. "
                    "An entry was changed or removed; restore the store from a copy."
                )
            self.lines.append(Line(digest_of(data), data, entry.event))
        return self

    def claim(self, backend: Backend, prefix: str, event: Event) -> bool:
        """Append, unless another writer took this place first."""
        data = encode(Entry(previous=self.head, event=event))
        created = backend.create(keys.numbered(prefix, len(self.lines) + 1), data)
        if created:
            self.lines.append(Line(digest_of(data), data, event))
        return created

    def append(self, backend: Backend, prefix: str, event: Event) -> None:
        """Add an event. Raises HeldError if another writer took this place first."""
        if not self.claim(backend, prefix, event):
            raise HeldError(
                f"Another supervisor is writing to {prefix} in {backend.location}. Wait for it to end."
            )
