"""Gets the freeze's images for a replay, or else the nearest thing to them."""

from collections.abc import Sequence

from sealrun.base.records import Digest
from sealrun.errors import NotReadyError
from sealrun.evidence.images import carried_images
from sealrun.evidence.run_evidence import Evidence
from sealrun.replay.document import StandIn
from sealrun.runtime.images.base_image import base_image, named_image
from sealrun.runtime.sandbox import Sandbox
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.pins import ImagePin
from sealrun.supervisor.freezing.environments import build_image
from sealrun.supervisor.freezing.images import is_same_image, load_stored, require_frozen
from sealrun.supervisor.machine import Machine


def obtain_images(machine: Machine, evidence: Evidence) -> list[StandIn]:
    """Get the freeze's images. Returns what is used in place of each that cannot be had as it was frozen."""
    used = obtain_substitutes(machine, evidence)
    return [StandIn(reference=pin.reference, frozen=pin.id, used=other.id) for pin, other in used.items()]


def obtain_substitutes(machine: Machine, evidence: Evidence) -> dict[ImagePin, ImagePin]:
    """The same, as the pin of the stand-in for each such frozen pin."""
    load_stored(machine, evidence.study, carried_images(evidence))
    substitutes = {}
    for pin in evidence.study.images():
        try:
            require_frozen(machine, evidence.study, pin)
        except NotReadyError:
            used = _nearest(machine, evidence.study, pin)
            # The frozen CLIs would not run on another architecture.
            if used is None or used.architecture != pin.architecture:
                raise
            if is_same_image(machine, evidence.study, pin, used.fingerprint):
                continue
            machine.say(f"The frozen image {pin.id} cannot be had. Going on with {used.id}, which differs.")
            substitutes[pin] = used
    return substitutes


def _nearest(machine: Machine, study: FrozenStudy, pin: ImagePin) -> ImagePin | None:
    """The base image cannot stand in for an environment's, since it lacks that toolchain."""
    if pin.id == study.freeze.image.id:
        return base_image(machine.engine, machine.settings, machine.say)
    for environment in (environment for environment, used in study.environments() if used.id == pin.id):
        if environment.dockerfile:
            return build_image(machine, environment.dockerfile, study.inputs, study.objects)
        if environment.image and machine.engine.image(environment.image):
            return named_image(machine.engine, environment.image, machine.say)
    return None


class StandInSandbox(Sandbox):
    """Runs each job in the stand-in for its image, if it has one."""

    def __init__(self, machine: Machine, base: ImagePin, stand_ins: Sequence[StandIn]) -> None:
        self._used = {each.frozen: each.used for each in stand_ins}
        used = base.model_copy(update={"id": self._used.get(base.id, base.id)})
        super().__init__(machine.engine, machine.settings, used)

    def stand_in_for(self, image: Digest) -> Digest:
        return self._used.get(image, image)
