"""Moves a freeze's images between the engine and the store."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import BinaryIO

from sealrun.base.records import Digest
from sealrun.errors import NotReadyError
from sealrun.evidence.image_archives import read_archive
from sealrun.evidence.images import carried_images, check_archive, is_frozen_image
from sealrun.evidence.run_evidence import Evidence
from sealrun.runtime.engine.docker_engine import Image
from sealrun.runtime.engine.dockerfile_features import buildkit_features
from sealrun.runtime.images.base_image import require_image
from sealrun.runtime.images.frozen_images import find_image, remember_fingerprint
from sealrun.store.objects.interface import CHUNK
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.pins import ImagePin
from sealrun.supervisor.freezing.environments import built_name
from sealrun.supervisor.machine import Machine


def store_images(machine: Machine, study: FrozenStudy) -> dict[Digest, Digest]:
    """Save the freeze's images in the store, for other machines. Returns their archives, by image id."""
    catalog, name, archives = machine.catalog, study.manifest.name, {}
    for pin in study.images():
        if (archive := catalog.image_archive(name, pin.id)) is None:
            machine.say(f"Storing the image {pin.reference}")
            with (
                TemporaryFile(dir=machine.scratch.root) as file,
                catalog.study_objects(name).batch() as batch,
            ):
                _save(machine, study, pin, file)
                file.seek(0)
                archive = batch.put_file(file)
            archive = catalog.add_image_archive(name, pin.id, archive)
        archives[pin.id] = archive
    return archives


def _save(machine: Machine, study: FrozenStudy, pin: ImagePin, file: BinaryIO) -> None:
    """The store is write-once, so an archive that `verify` would refuse must not reach it."""
    file.writelines(machine.engine.save(require_frozen(machine, study, pin)))
    file.seek(0)
    saved = read_archive(iter(partial(file.read, CHUNK), b""))
    if saved is None or saved.is_named or not is_frozen_image(saved, pin):
        raise NotReadyError(
            f"This engine's archive of {pin.reference} cannot be shown to hold the frozen image {pin.id} "
            "alone. Give --with-images on the machine that froze the study, or leave it out."
        )


def carry_images(machine: Machine, evidence: Evidence) -> dict[Digest, Digest]:
    """The archives that a start must name, so that the bundle holds every image."""
    carried = carried_images(evidence)
    if carried.keys() >= {pin.id for pin in evidence.study.images()}:
        return {}
    return {id: archive for id, archive in store_images(machine, evidence.study).items() if id not in carried}


def load_stored(machine: Machine, study: FrozenStudy, carried: Mapping[Digest, Digest]) -> None:
    """Load those of the freeze's images that the engine lacks and the store has."""
    for pin in study.images():
        archive = carried.get(pin.id) or machine.catalog.image_archive(study.manifest.name, pin.id)
        if archive is None or not study.objects.has(archive) or _find(machine, study, pin):
            continue
        machine.say(f"Loading the image {pin.reference} from the store")
        archived = check_archive(study.objects, pin, archive)
        if pin.fingerprint is None:
            remember_fingerprint(machine.settings.cache, pin, archived.fingerprint)
        with NamedTemporaryFile(dir=machine.scratch.root) as file:
            file.writelines(study.objects.stream(archive))
            file.flush()
            complaint = machine.engine.load(Path(file.name))
        if complaint:
            raise NotReadyError(f"Docker could not load the image {pin.id} ({complaint}). Is its disk full?")
        if not _find(machine, study, pin):
            machine.say(f"What this engine loaded is not the frozen image {pin.id}, so it is not used.")


def require_images(machine: Machine, study: FrozenStudy, carried: Mapping[Digest, Digest]) -> None:
    """Make every image of the freeze present, or raise NotReadyError."""
    load_stored(machine, study, carried)
    for pin in study.images():
        require_frozen(machine, study, pin)


def require_frozen(machine: Machine, study: FrozenStudy, pin: ImagePin) -> Image:
    """One image of the freeze: from the engine, else pulled or built again."""
    return require_image(machine.engine, machine.settings, pin, machine.say, _names(study, pin))


def is_same_image(machine: Machine, study: FrozenStudy, pin: ImagePin, fingerprint: Digest | None) -> bool:
    """Whether the frozen image is on the engine, under whatever id, and has this fingerprint."""
    frozen = _find(machine, study, pin)
    return frozen is not None and frozen.fingerprint == fingerprint


def require_current(machine: Machine, study: FrozenStudy) -> None:
    """Raises NotReadyError if the study would now give other images than this freeze of it has."""
    for name, dockerfile, pin in {(each.image, each.dockerfile, pin) for each, pin in study.environments()}:
        # Someone who has rebuilt their image means the study to use it.
        found = name and (machine.engine.image(name, pin.architecture) or machine.engine.image(name))
        if found and not is_same_image(machine, study, pin, found.fingerprint):
            raise NotReadyError(f"{name} now names another image.")
        # Before fingerprints, the classic builder was given every Dockerfile.
        if dockerfile and pin.fingerprint is None:
            text = study.objects.read(study.inputs.files[dockerfile]).decode(errors="replace")
            if features := buildkit_features(text):
                raise NotReadyError(
                    f"{dockerfile} was built without BuildKit, which {features[0].name} needs."
                )


def emulated(machine: Machine, study: FrozenStudy) -> tuple[str, ...]:
    """The architectures of the freeze's images that this engine was found to run by emulation."""
    return tuple(sorted({pin.architecture for pin in study.images()} & machine.engine.emulated))


def _find(machine: Machine, study: FrozenStudy, pin: ImagePin) -> Image | None:
    return find_image(machine.engine, machine.settings.cache, pin, _names(study, pin))


def _names(study: FrozenStudy, pin: ImagePin) -> list[str]:
    """What the image was called on the engine of the freeze. Only a pin with no fingerprint needs that."""
    if pin.fingerprint:
        return []
    used = (
        study.environment(task) for _, task in study.manifest.every_task_in_arms() if study.image(task) == pin
    )
    names = (built_name(each.dockerfile, study.inputs) if each.dockerfile else each.image for each in used)
    return list(dict.fromkeys(filter(None, names)))
