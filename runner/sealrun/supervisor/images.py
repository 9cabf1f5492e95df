"""Moves a freeze's images between the engine and a run's evidence."""

from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile

from sealrun.errors import NotReadyError
from sealrun.evidence.images import carried_images, check_archive
from sealrun.evidence.reading import Evidence
from sealrun.records import Digest
from sealrun.runtime.base_image import require_image
from sealrun.supervisor.machine import Machine


def carry_images(machine: Machine, evidence: Evidence) -> dict[Digest, Digest]:
    """Store the images that the run does not carry yet. Returns their archives, by image id."""
    archives, carried = {}, carried_images(evidence)
    for pin in evidence.study.images():
        if pin.id not in carried:
            machine.say(f"Storing the image {pin.reference}")
            with TemporaryFile(dir=machine.scratch.root) as file, evidence.objects.batch() as batch:
                machine.engine.save(pin.id, file)
                file.seek(0)
                archives[pin.id] = batch.put_file(file)
    return archives


def load_carried(machine: Machine, evidence: Evidence) -> None:
    """Load those of the freeze's images that the engine lacks and the run carries."""
    missing = [pin for pin in evidence.study.images() if not machine.engine.has_image(pin.id)]
    carried = carried_images(evidence) if missing else {}
    for pin in missing:
        if (archive := carried.get(pin.id)) is None or not evidence.objects.has(archive):
            continue
        machine.say(f"Loading the image {pin.reference} from run {evidence.run.id}")
        check_archive(evidence.objects, pin.id, archive)
        with NamedTemporaryFile(dir=machine.scratch.root) as file:
            file.writelines(evidence.objects.stream(archive))
            file.flush()
            complaint = machine.engine.load(Path(file.name))
        if complaint:
            raise NotReadyError(f"Docker could not load the image {pin.id} ({complaint}). Is its disk full?")
        if not machine.engine.has_image(pin.id):
            machine.say(f"This engine gives the carried image another id than {pin.id}, so it is not used.")


def require_images(machine: Machine, evidence: Evidence) -> None:
    load_carried(machine, evidence)
    for pin in evidence.study.images():
        require_image(machine.engine, machine.settings, pin, machine.say)
