"""Copies a bundle into another store: only what is missing, every byte checked, and the bundle last."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from sealrun.base.records import Digest, Record, encode
from sealrun.base.wording import first_few
from sealrun.errors import EvidenceError, InputError, ObjectError
from sealrun.evidence import keys
from sealrun.evidence.attestations.attachments import MAX_COPIED_BYTES
from sealrun.evidence.bundle import Location
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.closure import attestation_keys, frozen_objects, line_of, objects_of
from sealrun.evidence.run_evidence import Evidence
from sealrun.store.backends.interface import Backend, MissingKeyError
from sealrun.store.objects.interface import MIB, ObjectReader, as_file
from sealrun.store.objects.packed import PackedObjects

# About the most work that an interruption loses.
PACK_BYTES = 64 * MIB
_NAMED = 5

# The stage, and how many of its bytes are done, of how many.
Progress = Callable[[str, int, int], None]


class Transfer(Record):
    """What a push or a pull copied."""

    bundle: Digest
    run: str
    target: str
    objects: int
    copied: int
    copied_bytes: int
    repaired: tuple[Digest, ...]
    attestations: int
    # Whether the run's id leads to this bundle, or to a later one, in the target.
    run_resolves: bool
    warnings: tuple[str, ...]
    # The version id of each key that was written, if the target is a bucket that keeps versions.
    versions: dict[str, str] = {}


def transfer(source: Evidence, target: Catalog, progress: Progress, repair: bool = False) -> Transfer:
    """Copy a bundle and its attestations into another store.

    Raises InputError if the run is open, and ObjectError if the target has a damaged copy of an object and
    `repair` is not set.
    """
    if source.bundle_digest is None:
        raise InputError(
            f"Run {source.run.id} is still open, so it has no bundle to copy. "
            "Finish it with `sealrun resume`, or seal it with `sealrun abandon`."
        )
    likes: dict[Digest, Digest] = {}
    sizes = {digest: source.objects.size(digest) for digest in objects_of(source, likes)}
    shelves = [keys.run_shelf(source.run.id), keys.study_shelf(source.run.study)]
    held = PackedObjects(target.backend, shelves)
    missing = set(held.missing(sizes))
    damaged = _damaged(held, {d: n for d, n in sizes.items() if d not in missing}, "Checking", progress)
    if damaged and not repair:
        raise _damage(damaged, target, "Add --repair to mend it from the good copy.")
    needed = missing.union(damaged)
    wanted = {digest: size for digest, size in sizes.items() if digest in needed}
    target.mark()
    _copy(source, target.backend, wanted, likes, progress)
    if lost := _damaged(held, wanted, "Reading back", progress):
        raise _damage(lost, target, "It changed what it was sent. Check it, then try again with --repair.")
    warnings: list[str] = []
    attestations = _copy_attestations(source, target.backend, warnings)
    return Transfer(
        bundle=source.bundle_digest,
        run=source.run.id,
        target=target.backend.location,
        objects=len(sizes),
        copied=len(wanted),
        copied_bytes=sum(wanted.values()),
        repaired=tuple(damaged),
        attestations=attestations,
        run_resolves=_reveal(source, target, sizes, warnings),
        warnings=tuple(warnings),
    )


def _damaged(objects: ObjectReader, sizes: dict[Digest, int], stage: str, progress: Progress) -> list[Digest]:
    found, done, total = [], 0, sum(sizes.values())
    for digest, size in sizes.items():
        try:
            for _ in objects.stream(digest):
                pass
        except ObjectError:
            found.append(digest)
        done += size
        progress(stage, done, total)
    return found


def _damage(digests: Sequence[Digest], target: Catalog, fix: str) -> ObjectError:
    named = first_few(digests, _NAMED)
    return ObjectError(
        digests[0], f"The store at {target.backend.location} has a damaged copy of {named}. {fix}"
    )


def _copy(
    source: Evidence,
    backend: Backend,
    sizes: dict[Digest, int],
    likes: dict[Digest, Digest],
    progress: Progress,
) -> None:
    done, total = 0, sum(sizes.values())

    def counted(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal done
        for chunk in chunks:
            done += len(chunk)
            progress("Copying", done, total)
            yield chunk

    # On the study's shelf, they are not sent again with its next run.
    shared = set(frozen_objects(source))
    for shelf, digests in (
        (keys.study_shelf(source.run.study), [digest for digest in sizes if digest in shared]),
        (keys.run_shelf(source.run.id), [digest for digest in sizes if digest not in shared]),
    ):
        objects = PackedObjects(backend, [shelf])
        for group in _packs(digests, sizes, likes):
            with objects.batch(again=True) as batch:
                for digest in group:
                    chunks = counted(source.objects.stream(digest))
                    if sizes[digest] <= MIB:
                        batch.put(b"".join(chunks), likes.get(digest))
                    else:
                        batch.put_file(as_file(chunks), likes.get(digest))


def _packs(
    digests: list[Digest], sizes: dict[Digest, int], likes: dict[Digest, Digest]
) -> Iterator[list[Digest]]:
    group: list[Digest] = []
    weight = 0
    for digest in digests:
        group.append(digest)
        # A request costs about what it adds to the one before it.
        weight += abs(sizes[digest] - sizes.get(likes.get(digest, ""), 0))
        if weight >= PACK_BYTES:
            yield group
            group, weight = [], 0
    if group:
        yield group


def _holds(backend: Backend, key: str, data: bytes) -> bool:
    """Create the key if it is free, and say whether it now has these bytes."""
    return backend.create(key, data) or backend.read(key, 0, len(data) + 1) == data


def _copy_attestations(source: Evidence, backend: Backend, warnings: list[str]) -> int:
    count = 0
    for key in attestation_keys(source):
        data = source.backend.read(key, 0, MAX_COPIED_BYTES + 1)
        if len(data) > MAX_COPIED_BYTES:
            raise EvidenceError(
                f"{key} in {source.backend.location} is too large for an attestation. Remove it."
            )
        if _holds(backend, key, data):
            count += 1
        else:
            warnings.append(f"{backend.location} has another {key}, which was kept.")
    return count


def _reveal(source: Evidence, target: Catalog, objects: dict[Digest, int], warnings: list[str]) -> bool:
    """Make the bundle visible. True if the run's id resolves as well."""
    line, run, backend = line_of(source), source.run, target.backend
    published = any(each.bundle and each.bundle.published for each in line)
    bundles = [each.bundle_digest for each in ([source] if published else line) if each.bundle_digest]
    for bundle in bundles:
        if not _holds(backend, keys.location(bundle), encode(Location(run=run.id, study=run.study))):
            raise EvidenceError(
                f"{keys.location(bundle)} in {backend.location} is damaged. Delete it and try again."
            )
    if published:
        return False
    # The record comes last: without its seals it would pass for an open run, which could be resumed.
    if (
        not _has_other_history(source, target, objects)
        and all(target.add_seal(run, bundle, after) == bundle for after, bundle in enumerate(bundles))
        and _holds(backend, keys.run_record(run.id), source.run_data)
    ):
        return True
    warnings.append(
        f"{backend.location} has a different run {run.id}, so name this bundle by its digest there."
    )
    return False


def _has_other_history(source: Evidence, target: Catalog, objects: dict[Digest, int]) -> bool:
    """Two stores can each claim the same id, or each continue the same run in their own way."""
    run = source.run.id
    try:
        if target.backend.read(keys.run_record(run)) != source.run_data:
            return True
    except MissingKeyError:
        return False
    if source.bundle_digest in target.seals(run) or not target.is_open(run):
        return False
    theirs = target.open_run(run)
    journals = (*map(theirs.journal, theirs.study.chains), *theirs.starts())
    return any(journal.head not in objects for journal in journals)
