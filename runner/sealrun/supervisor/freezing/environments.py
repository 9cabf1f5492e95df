"""Makes each of a study's environments for the freeze: its image, and the workspace that tasks start from."""

import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, TemporaryFile

from sealrun.actors.registry import adapter_for
from sealrun.base.records import Digest
from sealrun.errors import InputError
from sealrun.runtime.cache import key_of
from sealrun.runtime.images.base_image import named_image
from sealrun.runtime.images.dockerfile_builders import build_dockerfile
from sealrun.store.objects.interface import ObjectReader, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import checkout
from sealrun.store.snapshots.from_tar import snapshot_of_tar
from sealrun.study.frozen.pins import ImagePin
from sealrun.study.frozen.prepared import Prepared, environment_key
from sealrun.study.inputs.stored_files import Inputs
from sealrun.study.manifest.environment import (
    Environment,
    context_of,
    dependencies_of,
    environment_of,
    files_key,
    prepared_files,
    workdir_of,
)
from sealrun.study.manifest.root import Manifest
from sealrun.study.manifest.tasks import Task
from sealrun.supervisor.calls.folders import snapshot_limits
from sealrun.supervisor.freezing.prepare import prepare
from sealrun.supervisor.machine import Machine


def pin_images(
    machine: Machine, manifest: Manifest, inputs: Inputs, objects: ObjectReader, base: ImagePin
) -> dict[str | None, ImagePin]:
    """By `environment_key`. Each image is looked for, or built, once."""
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
    """From the stored inputs, so that the image can hold nothing that the freeze does not."""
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


class WorkspacePreparer:
    """Makes the workspace that the tasks of each environment start from."""

    def __init__(
        self, machine: Machine, manifest: Manifest, inputs: Inputs, writer: ObjectWriter, base: ImagePin
    ) -> None:
        self._machine, self._manifest, self._inputs = machine, manifest, inputs
        self._writer, self._base = writer, base
        self._extracted: dict[tuple[Digest, str], Digest] = {}

    def make(self, images: dict[str | None, ImagePin]) -> dict[str, Prepared]:
        made: dict[str, Prepared] = {}
        for _, task in self._manifest.every_task():
            if (key := environment_key(self._manifest, task)) and key not in made:
                made[key] = self._make(task, images[key])
        return made

    def _make(self, task: Task, image: ImagePin) -> Prepared:
        manifest, environment = self._manifest, environment_of(self._manifest, task)
        own = prepared_files(manifest, task)
        layers = [self._inputs.folders[files_key(files)] for files in (manifest.files, own) if files]
        snapshot = trees.overlay(self._writer, [self._held(image, workdir_of(environment)), *layers])
        made = Prepared(image=image, snapshot=snapshot)
        label = f"task {task.id}" if own or environment != manifest.environment else "the study"
        if environment.prepare:
            made = prepare(self._machine, self._writer, self._base, made, environment, manifest.limits, label)
        return made.model_copy(update={"snapshot": self._shared(made.snapshot, environment, label)})

    def _held(self, image: ImagePin, workdir: str) -> Digest:
        """What the image has at the working folder."""
        if (image.id, workdir) not in self._extracted:
            bounds = snapshot_limits(self._manifest.limits)
            with TemporaryFile(dir=self._machine.scratch.root) as archive:
                found = self._machine.engine.read_folder(image.id, workdir, archive)
                archive.seek(0)
                label = f"{workdir} in the image {image.reference}"
                held = snapshot_of_tar(self._writer, archive, bounds, label) if found else trees.EMPTY
            self._extracted[image.id, workdir] = held
        return self._extracted[image.id, workdir]

    def _shared(self, snapshot: Digest, environment: Environment, label: str) -> Digest:
        entries = {}
        for path in dependencies_of(environment):
            entry = trees.find(self._writer, snapshot, path)
            if entry is None or entry.kind != "folder":
                parent = trees.find(self._writer, snapshot, str(PurePosixPath(path).parent))
                names = [each.name for each in trees.read_tree(self._writer, trees.subtree(parent))]
                raise InputError(
                    f"`dependencies` names {path}, but the workspace of {label} has no such folder "
                    f"(beside it: {', '.join(names[:12]) or 'nothing'}). "
                    "Have `prepare` make it, or remove it from the list."
                )
            entries[path] = entry._replace(kind="shared")
        return trees.with_entries(self._writer, snapshot, entries)
