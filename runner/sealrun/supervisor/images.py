"""Moves a freeze's images between the engine and the store."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile

from sealrun.errors import NotReadyError
from sealrun.evidence.images import carried_images, check_archive
from sealrun.evidence.reading import Evidence
from sealrun.records import Digest
from sealrun.runtime.base_image import require_image
from sealrun.study.frozen import FrozenStudy
from sealrun.supervisor.machine import Machine


def store_images(machine: Machine, study: FrozenStudy) -> dict[Digest, Digest]:
    """Put them on the study's shelf, for other machines. Returns their archives, by image id."""
    catalog, name, archives = machine.catalog, study.manifest.name, {}
    for pin in study.images():
        if (archive := catalog.image_archive(name, pin.id)) is None:
            machine.say(f"Storing the image {pin.reference}")
            with (
                TemporaryFile(dir=machine.scratch.root) as file,
                catalog.study_objects(name).batch() as batch,
            ):
                machine.engine.save(pin.id, file)
                file.seek(0)
                archive = batch.put_file(file)
            archive = catalog.add_image_archive(name, pin.id, archive)
        archives[pin.id] = archive
    return archives


def carry_images(machine: Machine, evidence: Evidence) -> dict[Digest, Digest]:
    """The archives that a start must name, so that the bundle holds every image."""
    carried = carried_images(evidence)
    if carried.keys() >= {pin.id for pin in evidence.study.images()}:
        return {}
    return {id: archive for id, archive in store_images(machine, evidence.study).items() if id not in carried}


def load_stored(machine: Machine, study: FrozenStudy, carried: Mapping[Digest, Digest]) -> None:
    """Load those of the freeze's images that the engine lacks and the store has."""
    for pin in (pin for pin in study.images() if not machine.engine.has_image(pin.id)):
        archive = carried.get(pin.id) or machine.catalog.image_archive(study.manifest.name, pin.id)
        if archive is None or not study.objects.has(archive):
            continue
        machine.say(f"Loading the image {pin.reference} from the store")
        check_archive(study.objects, pin.id, archive)
        with NamedTemporaryFile(dir=machine.scratch.root) as file:
            file.writelines(study.objects.stream(archive))
            file.flush()
            complaint = machine.engine.load(Path(file.name))
        if complaint:
            raise NotReadyError(f"Docker could not load the image {pin.id} ({complaint}). Is its disk full?")
        if not machine.engine.has_image(pin.id):
            machine.say(f"This engine gives the carried image another id than {pin.id}, so it is not used.")


def require_images(machine: Machine, study: FrozenStudy, carried: Mapping[Digest, Digest]) -> None:
    load_stored(machine, study, carried)
    for pin in study.images():
        require_image(machine.engine, machine.settings, pin, machine.say)
