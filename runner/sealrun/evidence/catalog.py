"""The freezes, runs and bundles of one store, and how a reference finds one."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from sealrun.base.records import Digest, Record, decode, encode, hex_of, now
from sealrun.errors import EvidenceError, InputError
from sealrun.evidence import keys
from sealrun.evidence.bundle import Location, Run, run_id
from sealrun.evidence.exports import names_export, open_export, refuse_writing
from sealrun.evidence.reuse import Reuse
from sealrun.evidence.run_evidence import Evidence, read_bundle
from sealrun.store.backends.interface import Backend, MissingKeyError
from sealrun.store.objects.packed import PackedObjects


class Pointer(Record):
    """The value of a key that names an object."""

    digest: Digest


class Catalog:
    """Lists, finds and registers the freezes, runs and bundles of one store."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        # Runs whose record cannot be read. They are reported, and do not block the others.
        self.damaged: dict[str, str] = {}

    def mark(self) -> None:
        """Lets a later freeze recognise this folder as a store, and keep it out of workspaces."""
        self.backend.create(keys.MARKER, b"This folder is a sealrun store, format 1.\n")

    def study_objects(self, study: str) -> PackedObjects:
        """The objects that all runs of a study share: its frozen inputs and images."""
        return PackedObjects(self.backend, [keys.study_shelf(study)])

    def freezes(self, study: str, inputs: Digest) -> list[Digest]:
        """The freezes that were made from these inputs.

        Oldest first. There are several if the images of an earlier one could no longer be had.
        """
        return self._pointers(keys.freezes(study, inputs))

    def add_freeze(self, study: str, inputs: Digest, freeze: Digest, after: int) -> Digest:
        """Register a freeze. Returns the one that was registered first, so that writers agree."""
        return self._point(keys.numbered(keys.freezes(study, inputs), after + 1), freeze)

    def image_archive(self, study: str, image: Digest) -> Digest | None:
        try:
            return self._pointed_to(keys.image(study, image))
        except MissingKeyError:
            return None

    def add_image_archive(self, study: str, image: Digest, archive: Digest) -> Digest:
        return self._point(keys.image(study, image), archive)

    def runs(self) -> list[Run]:
        """Every run whose record can be read, oldest first. The others are noted in `damaged`."""
        return sorted(self._readable_runs(), key=lambda run: (run.created, run.ordinal))

    def claim_run(
        self,
        study: str,
        freeze: Digest,
        known: Sequence[Run],
        earlier: Sequence[Run],
        trial: tuple[int, ...] | None = None,
        replicates: Digest | None = None,
        reuse: Reuse | None = None,
    ) -> str:
        """The id of the first run not among `known`. Whoever claims it at the same time joins that run."""
        taken = {run.id for run in known} | self.damaged.keys()
        ordinal = next(n for n in count(1) if run_id(freeze, n) not in taken)
        runs = [run.id for run in earlier if run.trial is None]
        trials = [run.id for run in known if run.trial]
        # A run whose record is damaged came earlier all the same, and `verify` asks for every one.
        named = {*runs, *trials}
        runs += (id for n in range(1, ordinal) if (id := run_id(freeze, n)) not in named)
        run = Run(
            id=run_id(freeze, ordinal),
            study=study,
            freeze=freeze,
            ordinal=ordinal,
            created=now(),
            earlier=tuple(runs),
            earlier_trials=tuple(trials),
            trial=trial,
            replicates=replicates,
            reuse=reuse,
        )
        self.backend.create(keys.run_record(run.id), encode(run))
        return run.id

    def seals(self, run: str) -> list[Digest]:
        """The run's one line of bundles, oldest first."""
        return self._pointers(keys.seals(run))

    def is_open(self, run: str) -> bool:
        """Whether the run is not sealed yet, or was reopened after its last seal."""
        sealed = len(self.backend.keys(keys.seals(run)))
        return not sealed or keys.numbered(keys.reopened(run), sealed) in self.backend.keys(
            keys.reopened(run)
        )

    def reopen(self, run: str) -> None:
        """Let a sealed run go on.

        Its bundles stay as they are, and the next seal is a child of the newest.
        """
        self.backend.create(keys.numbered(keys.reopened(run), len(self.seals(run))), b"")

    def add_seal(self, run: Run, bundle: Digest, after: int) -> Digest:
        """Register a run's next bundle. Returns the one that was registered first in that place."""
        self.backend.create(keys.location(bundle), encode(Location(run=run.id, study=run.study)))
        return self._point(keys.numbered(keys.seals(run.id), after + 1), bundle)

    def expect_report(self, run: str, after: int) -> None:
        """Note, before the run's next seal, that its results will have to be reported."""
        self.backend.create(keys.numbered(keys.reports_due(run), after + 1), b"")

    def is_unreported(self, run: str) -> bool:
        """Whether a sealed run's results are still owed to the user.

        They never are for a run that was pulled, or that the first release sealed.
        """
        due = self.backend.children(keys.reports_due(run))
        return max(due, default="") > max(self.backend.children(keys.reports_made(run)), default="")

    def note_reported(self, run: str, bundle: Digest) -> None:
        """Note that the user has the results of this bundle of the run."""
        if self.is_unreported(run) and bundle in (seals := self.seals(run)):
            self.backend.create(keys.numbered(keys.reports_made(run), seals.index(bundle) + 1), b"")

    def find(self, ref: str) -> Evidence:
        """Open what a REF names: a run, a bundle or an export. Raises InputError if it names none."""
        return open_export(Path(ref)) if names_export(ref) else self.find_stored(ref)

    def find_stored(self, ref: str) -> Evidence:
        """As `find`, for a command that adds to the run. An export raises InputError."""
        if names_export(ref):
            open_export(Path(ref))
            refuse_writing(ref)
        name = self._resolve(ref)
        if name.startswith("sha256:"):
            return self.open_bundle(name)
        if self.is_open(name):
            return self.open_run(name)
        return self.open_bundle(self.seals(name)[-1]).require_run(name)

    def open_run(self, run: str) -> Evidence:
        """All that the store holds of a run, whether sealed or not."""
        data = self.backend.read(keys.run_record(run))
        record = decode(Run, data, keys.run_record(run))
        return Evidence(
            self.backend, self._objects(run, record.study), data, seals=self.seals(run)
        ).require_run(run)

    def open_bundle(self, digest: Digest) -> Evidence:
        """The evidence that one bundle seals."""
        where = decode(Location, self.backend.read(keys.location(digest)), keys.location(digest))
        objects = self._objects(where.run, where.study)
        return Evidence(self.backend, objects, objects.read(read_bundle(objects, digest).run), digest)

    def _objects(self, run: str, study: str) -> PackedObjects:
        return PackedObjects(self.backend, [keys.run_shelf(run), keys.study_shelf(study)])

    def _resolve(self, ref: str) -> str:
        store = self.backend.location
        if ref == "latest":
            runs = self.runs()
            if self.damaged:
                raise EvidenceError(f"The latest run is unknown. {' '.join(self.damaged.values())}")
            if not runs:
                raise InputError(f"The store {store} has no runs. Start one, or name another with --store.")
            return runs[-1].id
        ids = self.backend.children(keys.RUNS)
        if ref in ids:
            return ref
        bundles = [name for name in self.backend.children(keys.BUNDLES) if name.startswith(hex_of(ref))]
        matches = [run for run in ids if run.startswith(ref)] + [f"sha256:{name}" for name in bundles]
        if not matches or not hex_of(ref):
            raise InputError(f"No run or bundle in {store} matches {ref!r}. `sealrun list` shows them.")
        if len(matches) > 1:
            raise InputError(f"{ref!r} could mean {', '.join(matches[:10])}. Give more of it.")
        return matches[0]

    def _readable_runs(self) -> Iterator[Run]:
        for name in self.backend.children(keys.RUNS):
            try:
                yield decode(Run, self.backend.read(keys.run_record(name)), keys.run_record(name))
            except MissingKeyError:
                # With no other key, it is a claim that is being written, or that a crash cut short.
                if self.backend.keys(keys.starts(name)):
                    self.damaged[name] = f"{keys.run_record(name)} is missing. Restore it from a copy."
            except EvidenceError as error:
                self.damaged[name] = str(error)

    def _pointers(self, prefix: str) -> list[Digest]:
        return [self._pointed_to(key) for key in self.backend.keys(prefix)]

    def _point(self, key: str, digest: Digest) -> Digest:
        if self.backend.create(key, encode(Pointer(digest=digest))):
            return digest
        return self._pointed_to(key)

    def _pointed_to(self, key: str) -> Digest:
        return decode(Pointer, self.backend.read(key), key).digest
