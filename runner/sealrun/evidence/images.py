"""The images that a run carries, each as one object: an archive that an engine can load."""

import json
import posixpath
import tarfile
from collections.abc import Iterator
from typing import Any

from sealrun.errors import EvidenceError
from sealrun.evidence.entries import Started
from sealrun.evidence.reading import Evidence
from sealrun.records import Digest, digest_of
from sealrun.store.objects import CHUNK, MIB, ObjectReader, as_file

_MAX_DOCUMENT_BYTES = 4 * MIB
_LISTS = ("manifest.json", "index.json", "repositories")
_NAME_ANNOTATIONS = {"io.containerd.image.name", "org.opencontainers.image.ref.name"}


def carried_images(evidence: Evidence) -> dict[Digest, Digest]:
    """The archive of each, by image id."""
    events = (event for journal in evidence.starts() for event in journal.events)
    return {id: found for event in events if isinstance(event, Started) for id, found in event.images.items()}


def check_archive(objects: ObjectReader, image: Digest, archive: Digest) -> None:
    """It must hold this image alone, with no name: loading a name would replace one of the user's images."""
    try:
        digests, lists = _documents(objects.stream(archive))
        (entry,) = lists["manifest.json"]
        indexed = lists.get("index.json", {}).get("manifests") or ()
        named = entry.get("RepoTags") or lists.get("repositories")
        named = named or any(_NAME_ANNOTATIONS & set(each.get("annotations") or ()) for each in indexed)
        # An engine's id is the digest of the configuration or, with containerd's store, of the manifest.
        ids = {digests[entry["Config"]], *(each["digest"] for each in indexed)}
    except (tarfile.TarError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise EvidenceError(f"Object {archive} is not the archive of one image.") from None
    if image not in ids:
        raise EvidenceError(f"Object {archive} holds another image than {image}.")
    if named:
        raise EvidenceError(f"Object {archive} gives its image a name, which a carried image never has.")


def _documents(chunks: Iterator[bytes]) -> tuple[dict[str, Digest], dict[str, Any]]:
    digests, lists = {}, {}
    with tarfile.open(fileobj=as_file(chunks), mode="r|", bufsize=CHUNK) as tar:
        for member in tar:
            name = posixpath.normpath(f"/{member.name}").lstrip("/")
            file = tar.extractfile(member) if member.isfile() and member.size <= _MAX_DOCUMENT_BYTES else None
            if name in digests or (name in _LISTS and file is None):
                raise ValueError(name)
            if file:
                data = file.read()
                digests[name] = digest_of(data)
                if name in _LISTS:
                    lists[name] = json.loads(data)
    # A stream's digest is checked at its end.
    for _ in chunks:
        pass
    return digests, lists
