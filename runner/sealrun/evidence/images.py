"""The images that a run carries, each as one object: an archive that an engine can load."""

from sealrun.base.records import Digest
from sealrun.errors import EvidenceError
from sealrun.evidence.image_archives import ArchivedImage, read_archive
from sealrun.evidence.journals.entries import Started
from sealrun.evidence.run_evidence import Evidence
from sealrun.store.objects.interface import ObjectReader
from sealrun.study.frozen.pins import ImagePin


def carried_images(evidence: Evidence) -> dict[Digest, Digest]:
    """The archive of each image that the run carries, by image id."""
    events = (event for journal in evidence.starts() for event in journal.events)
    return {id: found for event in events if isinstance(event, Started) for id, found in event.images.items()}


def is_frozen_image(found: ArchivedImage, pin: ImagePin) -> bool:
    """Whether an archive's image is the pinned one. One id can cover several architectures."""
    return found.fingerprint == pin.fingerprint or (
        pin.id in found.ids and found.architecture == pin.architecture
    )


def check_archive(objects: ObjectReader, pin: ImagePin, archive: Digest) -> ArchivedImage:
    """Raise EvidenceError unless the archive holds the pinned image alone, with no name.

    Loading a name would replace one of the user's images.
    """
    found = read_archive(objects.stream(archive))
    if found is None:
        raise EvidenceError(f"Object {archive} is not the archive of one image.")
    if not is_frozen_image(found, pin):
        raise EvidenceError(f"Object {archive} holds another image than {pin.id}.")
    if found.is_named:
        raise EvidenceError(f"Object {archive} gives its image a name, which a carried image never has.")
    return found
