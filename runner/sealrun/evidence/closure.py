"""Every object and attestation that a bundle needs, for copying it elsewhere."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from sealrun.base.records import Digest
from sealrun.evidence import keys
from sealrun.evidence.images import carried_images
from sealrun.evidence.journals.entries import Receipt
from sealrun.evidence.journals.review_entries import Opened
from sealrun.evidence.references import Reference, references
from sealrun.evidence.run_evidence import Evidence
from sealrun.store.snapshots import trees
from sealrun.study.frozen.prepared import Prepared
from sealrun.study.frozen.schedule import Chain


def line_of(evidence: Evidence) -> list[Evidence]:
    """The bundle and those that it extends, oldest first. A withheld parent ends the line."""
    found = [evidence]
    while (bundle := found[-1].bundle) and bundle.parent and bundle.parent not in bundle.withheld:
        found.append(evidence.at(bundle.parent))
    return found[::-1]


def objects_of(evidence: Evidence, earlier: dict[Digest, Digest] | None = None) -> Iterator[Digest]:
    """Every object that a bundle needs, once each, without those that are withheld.

    A conversation's requests come in order. `earlier` gains, for each, the one before it in its call.
    """
    return _with_contents(evidence, _roots(evidence, {} if earlier is None else earlier))


def frozen_objects(evidence: Evidence) -> Iterator[Digest]:
    """The objects that other runs of the study have too: its inputs and images."""
    study = evidence.study
    roots = [Reference(digest, "") for digest in (*study.blobs(), *carried_images(evidence).values())]
    return _with_contents(evidence, roots + [Reference(digest, "", True) for digest in study.snapshots()])


def chain_objects(evidence: Evidence, chains: Iterable[Chain]) -> Iterator[Digest]:
    """The bundle's own record, and the entries of these chains' journals with all that they name."""
    roots = [Reference(evidence.bundle_digest, "")] if evidence.bundle_digest else []
    for journal in map(evidence.journal, chains):
        roots += (Reference(line.digest, "") for line in journal.lines)
        roots += references(journal.events)
    return _with_contents(evidence, roots)


def prepared_objects(evidence: Evidence, prepared: Iterable[Prepared]) -> Iterator[Digest]:
    """The objects of these prepared workspaces of the study."""
    roots: list[Reference] = []
    for each in prepared:
        roots += (Reference(digest, "") for digest in (each.stdout, each.stderr) if digest)
        roots += (Reference(digest, "", True) for digest in (each.snapshot, each.home) if digest)
    return _with_contents(evidence, roots)


def attestation_keys(evidence: Evidence) -> list[str]:
    """The keys of the attestations of the freeze, the bundle and its ancestors."""
    subjects = [evidence.study.digest, *(each.bundle_digest for each in line_of(evidence))]
    return [key for each in subjects if each for key in evidence.backend.keys(keys.attestations(each))]


def _with_contents(evidence: Evidence, roots: Iterable[Reference]) -> Iterator[Digest]:
    skipped = {trees.EMPTY, *(evidence.bundle.withheld if evidence.bundle else ())}
    given: set[Digest] = set()
    opened: set[Digest] = set()
    pending = [(reference.digest, reference.is_snapshot) for reference in roots][::-1]
    while pending:
        digest, is_tree = pending.pop()
        if digest in skipped:
            continue
        if is_tree and digest not in opened:
            opened.add(digest)
            entries = trees.read_tree(evidence.objects, digest)
            pending += [(e.digest, e.kind in ("folder", "shared")) for e in entries if e.digest]
        if digest not in given:
            given.add(digest)
            yield digest


def _roots(evidence: Evidence, earlier: dict[Digest, Digest]) -> Iterator[Reference]:
    study = evidence.study
    plain = [evidence.run_digest, *study.blobs(), *carried_images(evidence).values()]
    plain += [evidence.bundle.published] if evidence.bundle and evidence.bundle.published else []
    for each in line_of(evidence):
        plain += [each.bundle_digest, each.bundle.results] if each.bundle and each.bundle_digest else []
    yield from (Reference(digest, "") for digest in plain)
    yield from (Reference(digest, "", is_snapshot=True) for digest in study.snapshots())
    for journal in chain(map(evidence.journal, study.chains), evidence.starts(), evidence.reviews()):
        yield from (Reference(line.digest, "") for line in journal.lines)
        yield from references(journal.events)
        for event in journal.events:
            if isinstance(event, Receipt):
                earlier.update((after.request, before.request) for before, after in pairwise(event.exchanges))
            elif isinstance(event, Opened):
                terms = event.read_terms(evidence.objects)
                yield from (Reference(digest, "") for digest in terms.scripts.values())
