"""One run's evidence, open or sealed, behind one interface."""

from sealrun.errors import EvidenceError
from sealrun.evidence import keys
from sealrun.evidence.bundle import Bundle, Run
from sealrun.evidence.journal import Journal
from sealrun.records import Digest, decode, digest_of
from sealrun.store.backend import Backend
from sealrun.store.packed import PackedObjects
from sealrun.study.frozen import FrozenStudy
from sealrun.study.schedule import Chain


class Evidence:
    """With a bundle, this is what the bundle seals and no more. Without one, all that the store holds now."""

    def __init__(
        self,
        backend: Backend,
        objects: PackedObjects,
        run_data: bytes,
        bundle_digest: Digest | None = None,
    ) -> None:
        self.backend = backend
        self.objects = objects
        self.run_data = run_data
        self.run_digest = digest_of(run_data)
        self.run = decode(Run, run_data, f"The run record {self.run_digest}")
        self.study = FrozenStudy(self.run.freeze, objects)
        self.bundle_digest = bundle_digest
        self.bundle = read_bundle(objects, bundle_digest) if bundle_digest else None
        self._positions = {chain.id: number for number, chain in enumerate(self.study.chains, 1)}

    def prefix(self, chain: Chain) -> str:
        return keys.chain_journal(self.run.id, self._positions[chain.id])

    def journal(self, chain: Chain) -> Journal:
        if self.bundle is None:
            return Journal(self.run_digest).catch_up(self.backend, self.prefix(chain))
        return Journal.sealed(
            self.objects, self.run_digest, self.bundle.chains.get(chain.id, self.run_digest)
        )

    def starts(self) -> list[Journal]:
        if self.bundle is not None:
            return [Journal.sealed(self.objects, self.run_digest, head) for head in self.bundle.starts]
        prefix = keys.starts(self.run.id)
        journals = (
            Journal(self.run_digest).catch_up(self.backend, f"{prefix}{name}/")
            for name in self.backend.children(prefix)
        )
        return [journal for journal in journals if journal.lines]

    def require_run(self, run: str) -> "Evidence":
        if self.run.id != run:
            raise EvidenceError(f"The store files the evidence of run {self.run.id} under run {run}.")
        return self


def read_bundle(objects: PackedObjects, digest: Digest) -> Bundle:
    return decode(Bundle, objects.read(digest), f"The bundle {digest}")
