"""One run's evidence, open or sealed, behind one interface."""

from collections.abc import Mapping, Sequence
from copy import copy

from sealrun.base.records import MAX_VALUES, Digest, decode, digest_of
from sealrun.errors import EvidenceError
from sealrun.evidence import keys
from sealrun.evidence.bundle import Bundle, Run
from sealrun.evidence.journals.journal import Journal
from sealrun.evidence.publication import Publication
from sealrun.store.backends.interface import Backend
from sealrun.store.objects.packed import PackedObjects
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain


class Evidence:
    """One run's frozen study, journals and objects.

    With a bundle, it gives what the bundle seals and no more. Without one, it gives all that the store holds.
    """

    def __init__(
        self,
        backend: Backend,
        objects: PackedObjects,
        run_data: bytes,
        bundle_digest: Digest | None = None,
        seals: Sequence[Digest] = (),
    ) -> None:
        self.backend = backend
        self.objects = objects
        self.run_data = run_data
        self.run_digest = digest_of(run_data)
        self.run = decode(Run, run_data, f"The run record {self.run_digest}", MAX_VALUES)
        self.bundle_digest = bundle_digest
        self.bundle = read_bundle(objects, bundle_digest) if bundle_digest else None
        self.publication: Publication | None = None
        withheld: Sequence[Digest] = ()
        if self.bundle and (record := self.bundle.published):
            self.publication = decode(Publication, objects.read(record), f"The publication {record}")
            withheld = self.bundle.withheld
        self.study = FrozenStudy(self.run.freeze, objects, self.run.trial, withheld)
        # The bundles that an open run already has. It goes on from the last.
        self.seals = tuple(seals)
        self._base = self.bundle or (read_bundle(objects, seals[-1]) if seals else None)
        self._owners: dict[Digest, str] = {}
        self._positions = {chain.id: number for number, chain in enumerate(self.study.chains, 1)}

    def prefix(self, chain: Chain) -> str:
        """Where the store keeps the chain's journal."""
        return keys.chain_journal(self.run.id, self._positions[chain.id])

    def journal(self, chain: Chain) -> Journal:
        """The chain's journal. Raises EvidenceError if its links do not hold."""
        head = self._base.chains.get(chain.id, self.run_digest) if self._base else self.run_digest
        journal = self._sealed(head, chain.id)
        if self.bundle:
            return journal
        journal.catch_up(self.backend, self.prefix(chain))
        # A reused chain appears whole or not at all. Half of one would look like a call to recover.
        is_half_copied = self.run.reuse and len(journal.lines) < self.run.reuse.chains.get(chain.id, 0)
        return Journal(self.run_digest) if is_half_copied else journal

    def is_reused(self, chain: Chain) -> bool:
        """Whether the chain is taken from an earlier bundle, and so is never run."""
        return self.run.reuse is not None and chain.id in self.run.reuse.chains

    def starts(self) -> list[Journal]:
        """The journal of each start of a supervisor, oldest first."""
        heads = self._base.starts if self._base else ()
        journals = [self._sealed(head, f"start {number}") for number, head in enumerate(heads, 1)]
        if self.bundle is None:
            prefix = keys.starts(self.run.id)
            later = (f"{prefix}{name}/" for name in self.backend.children(prefix))
            journals += [
                Journal(self.run_digest).catch_up(self.backend, start)
                for start in later
                if start > keys.start_journal(self.run.id, len(heads))
            ]
        return journals

    @property
    def review_heads(self) -> tuple[Digest, ...]:
        return self._base.reviews if self._base else ()

    def reviews(self) -> list[Journal]:
        """The journals of the reviews and audits that have been sealed."""
        return [self._sealed(head, f"review {number}") for number, head in enumerate(self.review_heads, 1)]

    def claim(self, owners: Mapping[Digest, str]) -> bool:
        """Note whose entries another process has read. False if one is known to be another journal's."""
        if any(self._owners.get(entry, name) != name for entry, name in owners.items()):
            return False
        self._owners.update(owners)
        return True

    def _sealed(self, head: Digest, name: str) -> Journal:
        return Journal.sealed(self.objects, self.run_digest, head, name, self._owners)

    def at(self, bundle: Digest) -> "Evidence":
        """This run as one of its bundles has it."""
        if self.bundle and self.publication and bundle in self.publication.judged:
            earlier = copy(self)
            changes = {"chains": self.publication.judged[bundle], "reviews": ()}
            earlier.bundle = earlier._base = self.bundle.model_copy(update=changes)
            return earlier
        return (
            self
            if bundle == self.bundle_digest
            else Evidence(self.backend, self.objects, self.run_data, bundle)
        )

    def require_run(self, run: str) -> "Evidence":
        if self.run.id != run:
            raise EvidenceError(f"The store files the evidence of run {self.run.id} under run {run}.")
        return self


def read_bundle(objects: PackedObjects, digest: Digest) -> Bundle:
    """Read a bundle's record. Raises EvidenceError if it is missing or damaged."""
    return decode(Bundle, objects.read(digest), f"The bundle {digest}", MAX_VALUES)
