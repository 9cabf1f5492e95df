"""Finds the base image: one that is already here, else pulled, else built."""

from typing import Literal

from sealrun.errors import NotReadyError
from sealrun.records import hex_of
from sealrun.runtime.cache import Say, locked, publish_bytes
from sealrun.runtime.container import PROBE_LABELS, Container
from sealrun.runtime.engine import Engine, Image
from sealrun.runtime.image_build import Recipe, build, read_recipe
from sealrun.settings import Settings
from sealrun.study.pins import ImagePin

_LIST_MISSING = 'for name; do command -v "$name" >/dev/null || { echo "no $name"; code=1; }; done; exit $code'


def base_image(engine: Engine, settings: Settings, say: Say) -> ImagePin:
    recipe = read_recipe()
    built_name = recipe.name(engine.architecture)
    if settings.base_image != "build":
        name = settings.base_image or recipe.pull
        image = engine.image(name)
        # An earlier fallback spares the wait for a registry, unless the user has named an image.
        if not image and (settings.base_image or not engine.image(built_name)):
            image = _pull(engine, name, say)
        if image:
            _check(engine, settings, recipe, name, image)
            return _pin(image, "pulled", _reference(image, name))
    return _pin(_built(engine, settings, recipe, say), "built", built_name)


def named_image(engine: Engine, name: str, say: Say) -> ImagePin:
    """An environment's image: the one that the engine has, else a pulled one."""
    image = engine.image(name) or _pull(engine, name, say)
    if image is None:
        raise NotReadyError(
            f"The image {name} is not on this engine, and cannot be pulled. Check its name, build or load "
            "it, or log in to its registry (docker login)."
        )
    if image.architecture != engine.architecture:
        raise NotReadyError(
            f"The image {name} is for {image.architecture}, and this engine is {engine.architecture}. "
            f"Use an image for {engine.architecture}, or another machine."
        )
    return _pin(image, "pulled", _reference(image, name))


def require_image(engine: Engine, settings: Settings, pin: ImagePin, say: Say) -> None:
    """Make the frozen image present. It is asked for by id, so a tag that has moved changes nothing."""
    if pin.architecture != engine.architecture:
        raise NotReadyError(
            f"The frozen image is for {pin.architecture}, and this engine is {engine.architecture}. "
            f"Continue on an {pin.architecture} machine, or start a new run."
        )
    if engine.has_image(pin.id):
        return
    recipe = read_recipe()
    found = None
    if pin.origin == "built" and pin.reference == recipe.name(engine.architecture):
        found = _built(engine, settings, recipe, say)
    elif pin.origin == "pulled" and settings.base_image != "build" and "@" in pin.reference:
        found = _pull(engine, pin.reference, say)
    if not engine.has_image(pin.id):
        instead = f"now gives {found.id}" if found else "cannot be obtained here"
        raise NotReadyError(
            f"The frozen image {pin.id} is not on this engine, and {pin.reference} {instead}. On the "
            "machine that froze the study, put it in the store with `sealrun freeze STUDY --with-images`, "
            "or copy it (docker save, docker load), or start a new run."
        )


def _pin(image: Image, origin: Literal["pulled", "built"], reference: str) -> ImagePin:
    return ImagePin(id=image.id, architecture=image.architecture, origin=origin, reference=reference)


def _reference(image: Image, name: str) -> str:
    """The name with its registry digest. An image that never was in that registry has only its name."""
    named = f"{name}:".removeprefix("docker.io/").removeprefix("library/")
    for reference in image.references:
        repository = reference.partition("@")[0].removeprefix("docker.io/").removeprefix("library/")
        if named.startswith((f"{repository}:", f"{repository}@")):
            return reference
    return name


def _pull(engine: Engine, name: str, say: Say) -> Image | None:
    say(f"Pulling {name}")
    if complaint := engine.pull(name):
        say(f"Could not pull {name}: {complaint}")
        return None
    return engine.image(name)


def _check(engine: Engine, settings: Settings, recipe: Recipe, name: str, image: Image) -> None:
    """Refuse an image that lacks what the `command` actor is promised. Each id is tried once."""
    passed = settings.cache / "images" / f"{hex_of(image.id)}.checked"
    with locked(passed):
        if passed.exists():
            return
        probe = Container(image.id, ("sh", "-c", _LIST_MISSING, "sh", *recipe.programs), PROBE_LABELS)
        if image.architecture != engine.architecture:
            succeeded, log = False, f"it is for {image.architecture}, not {engine.architecture}"
        else:
            succeeded, log = engine.run(probe, 120)
        if not succeeded:
            raise NotReadyError(
                f"{name} cannot be the base image ({', '.join(log.splitlines())}). Set SEALRUN_BASE_IMAGE "
                f"to an image with {', '.join(recipe.programs)}, or to `build`."
            )
        publish_bytes(b"", passed)


def _built(engine: Engine, settings: Settings, recipe: Recipe, say: Say) -> Image:
    name = recipe.name(engine.architecture)
    if image := engine.image(name):
        return image
    archive = settings.cache / "images" / f"{name.replace(':', '-')}.tar"
    with locked(archive, say):
        if not engine.image(name) and archive.exists():
            say("Loading the base image from the cache")
            if complaint := engine.load(archive):
                say(f"The cached base image cannot be loaded: {complaint}")
        if image := engine.image(name):
            return image
        build(engine, recipe, settings.debian_mirror, archive, say)
        complaint = engine.load(archive)
    if image := engine.image(name):
        return image
    raise NotReadyError(f"Docker could not load {archive} ({complaint}). Check that its disk has space.")
