"""Checks every file of an export: none is changed, missing or extra."""

from collections.abc import Iterator
from itertools import islice

from sealrun.base.records import Digest, digest_and_size, digest_of, hex_of
from sealrun.evidence import exports
from sealrun.evidence.closure import attestation_keys, objects_of
from sealrun.evidence.run_evidence import Evidence
from sealrun.store.bag_files import BagFiles
from sealrun.store.objects.interface import MIB
from sealrun.verify.findings import Findings

_NAMED = 100


def check_export(evidence: Evidence, findings: Findings) -> None:
    """If the evidence is an export, report each file that is changed, missing or extra."""
    if isinstance(evidence.backend, exports.ExportBackend) and evidence.bundle_digest:
        with findings.about("export"):
            problems = _problems(evidence, evidence.bundle_digest, evidence.backend.files)
            findings.problems.extend(f"export: {problem}" for problem in islice(problems, _NAMED))


def _problems(evidence: Evidence, bundle: Digest, files: BagFiles) -> Iterator[str]:
    """The bag's own manifest is not trusted: what must be there follows from the bundle."""
    objects = set(map(exports.object_file, objects_of(evidence)))
    attestations = (exports.PAYLOAD + key for key in attestation_keys(evidence))
    payload = {exports.POINTER, *objects, *attestations}
    present = payload & files.sizes.keys()
    hashes = {name: _hash(files, name) for name in present}
    damaged = sorted(name for name in present & objects if name != exports.OBJECTS + hashes[name])
    tags = exports.tag_files(bundle, hashes, sum(files.sizes[name] for name in present))
    wanted = payload | tags.keys()
    yield from (f"{name} is changed" for name in damaged)
    yield from (f"{name} is missing" for name in sorted(wanted - files.sizes.keys()))
    yield from (f"{name!r} is no part of the bundle" for name in sorted(files.sizes.keys() - wanted))
    if damaged or present != payload:
        return
    for name, data in tags.items():
        if name in files.sizes and _hash(files, name) != hex_of(digest_of(data)):
            yield f"{name} is changed, or a file that it describes is"
            if name == exports.MANIFEST and files.sizes[name] < len(data) + MIB:
                lines = set(b"".join(files.chunks(name)).splitlines()) ^ set(data.splitlines())
                names = {line[66:].decode(errors="replace") for line in lines}
                yield from (f"{each!r} is not as {name} lists it" for each in sorted(names))


def _hash(files: BagFiles, name: str) -> str:
    return hex_of(digest_and_size(files.chunks(name))[0])
