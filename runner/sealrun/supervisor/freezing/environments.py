"""Finds or builds the image of each of a study's environments, for the freeze."""

import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from sealrun.actors.registry import adapter_for
from sealrun.errors import InputError
from sealrun.runtime.cache import key_of
from sealrun.runtime.engine.dockerfile_builders import build_dockerfile
from sealrun.runtime.images.base_image import named_image
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots.checkout import checkout
from sealrun.study.frozen.pins import ImagePin
from sealrun.study.frozen.prepared import environment_key
from sealrun.study.inputs.stored_files import Inputs
from sealrun.study.manifest.environment import (
    context_of,
    environment_of,
)
from sealrun.study.manifest.root import Manifest
from sealrun.supervisor.machine import Machine


def pin_images(
    machine: Machine, manifest: Manifest, inputs: Inputs, objects: ObjectReader, base: ImagePin
) -> dict[str | None, ImagePin]:
    """Pin each environment's image, by `environment_key`. Each image is looked for, or built, once."""
    found: dict[tuple[str | None, str | None], ImagePin] = {(None, None): base}
    pins = {}
    for _, task in manifest.every_task():
        environment = environment_of(manifest, task)
        source = (environment.image, environment.dockerfile)
        if source not in found:
            found[source] = (
                build_image(machine, environment.dockerfile, inputs, objects)
                if environment.dockerfile
                else named_image(machine.engine, environment.image or "", machine.say)
            )
        pins[environment_key(manifest, task)] = found[source]
    _require_one_architecture(manifest, pins.values())
    return pins


def _require_one_architecture(manifest: Manifest, pins: Iterable[ImagePin]) -> None:
    """An arm has one build of its CLI for all tasks."""
    examples = {pin.architecture: pin.reference for pin in pins}
    if len(examples) > 1 and any(adapter_for(manifest.actor_of(arm)).package for arm in manifest.arms):
        listed = ", ".join(
            f"{reference} is for {architecture}" for architecture, reference in examples.items()
        )
        raise InputError(
            f"A CLI is pinned for one architecture, but the tasks' images differ: {listed}. "
            "Give every task an image of the same architecture, or divide the study."
        )


def built_name(dockerfile: str, inputs: Inputs) -> str:
    """The name that the image of this Dockerfile and its context gets on the engine."""
    recipe, context = inputs.files[dockerfile], inputs.folders[context_of(dockerfile)]
    return f"sealrun-environment:{key_of(recipe.encode(), context.encode())}"


def build_image(machine: Machine, dockerfile: str, inputs: Inputs, objects: ObjectReader) -> ImagePin:
    """Build a Dockerfile from the stored inputs, so that the image holds nothing that the freeze does not."""
    machine.say(f"Building the image of {dockerfile}")
    name = built_name(dockerfile, inputs)
    with TemporaryDirectory(dir=machine.scratch.root, prefix="build-") as work:
        context, recipe = Path(work, "context"), Path(work, "recipe/Dockerfile")
        checkout(objects, inputs.folders[context_of(dockerfile)], context)
        recipe.parent.mkdir()
        recipe.write_bytes(objects.read(inputs.files[dockerfile]))
        # A builder looks for this list beside the Dockerfile. A link could lead out of the context.
        ignored = context / f"{PurePosixPath(dockerfile).name}.dockerignore"
        if ignored.is_file() and not ignored.is_symlink():
            shutil.copyfile(ignored, recipe.with_name("Dockerfile.dockerignore"))
        build_dockerfile(machine.engine, context, recipe, dockerfile, name)
    pin = named_image(machine.engine, name, machine.say)
    return pin.model_copy(update={"origin": "built", "reference": dockerfile})
