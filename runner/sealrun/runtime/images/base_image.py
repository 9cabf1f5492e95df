"""Obtains images: one that is already here, else pulled, else, for the base image, built."""

import logging
from collections.abc import Sequence
from typing import Literal

from sealrun.base.records import hex_of
from sealrun.base.settings import Settings
from sealrun.errors import NotReadyError
from sealrun.runtime.cache import Say, locked, publish_bytes
from sealrun.runtime.engine.container import Container
from sealrun.runtime.engine.docker_engine import Engine, Image
from sealrun.runtime.engine.remedies import enable_emulation, lacks_platform, remedy_for
from sealrun.runtime.images.base_build import Recipe, build, read_recipe
from sealrun.runtime.images.frozen_images import find_image
from sealrun.study.frozen.pins import ImagePin

_LIST_MISSING = 'for name; do command -v "$name" >/dev/null || { echo "no $name"; code=1; }; done; exit $code'
_PULL_REMEDY = "Check its name, build or load it, or log in to its registry (docker login)."
_log = logging.getLogger(__name__)


def base_image(engine: Engine, settings: Settings, say: Say) -> ImagePin:
    """Find, pull or build the base image, and pin it.

    Tasks that name no image run in it, and the init's interpreter comes from it. Raises NotReadyError if it
    cannot be had.
    """
    recipe = read_recipe()
    built_name = recipe.name(engine.architecture)
    if settings.base_image != "build":
        name = settings.base_image or recipe.pull
        image = engine.image(name)
        # An earlier fallback spares the wait for a registry, unless the user has named an image.
        if not image and (settings.base_image or not engine.image(built_name)):
            try:
                image = _pull(engine, name, say)
            except NotReadyError as error:
                say(str(error))
        if image:
            require_runnable(engine, image, name, say)
            _check(engine, settings, recipe, name, image)
            return _pin(image, "pulled", _reference(image, name))
    return _pin(_built(engine, settings, recipe, say), "built", built_name)


def named_image(engine: Engine, name: str, say: Say) -> ImagePin:
    """Pin an environment's image, pulling it if the engine lacks it. Raises NotReadyError if that fails."""
    image = engine.image(name) or _pull(engine, name, say)
    require_runnable(engine, image, name, say)
    return _pin(image, "pulled", _reference(image, name))


def require_image(
    engine: Engine, settings: Settings, pin: ImagePin, say: Say, names: Sequence[str] = ()
) -> Image:
    """Make the frozen image present, and see that it runs. A tag that has moved changes nothing.

    `names` are what the study calls it, where an image store with other ids may have it.
    """
    image = find_image(engine, settings.cache, pin, names)
    if image is None:
        instead = _obtain_again(engine, settings, pin, say)
        image = find_image(engine, settings.cache, pin, names)
        if image is None:
            raise _missing(engine, pin, instead)
    require_runnable(engine, image, pin.reference, say)
    _log.info("The frozen image %s is on the engine as %s", pin.reference, image.id)
    return image


def _obtain_again(engine: Engine, settings: Settings, pin: ImagePin, say: Say) -> str:
    """Returns what to tell the user if the frozen image is still missing."""
    recipe = read_recipe()
    if pin.origin == "built" and pin.reference == recipe.name(engine.architecture):
        return f"{pin.reference} now gives {_built(engine, settings, recipe, say).id}."
    if pin.origin == "pulled" and settings.base_image != "build" and "@" in pin.reference:
        try:
            return f"{pin.reference} now gives {_pull(engine, pin.reference, say, pin.architecture).id}."
        except NotReadyError as error:
            return str(error)
    return f"{pin.reference} cannot be obtained here."


def _missing(engine: Engine, pin: ImagePin, instead: str) -> NotReadyError:
    if pin.architecture != engine.architecture:
        instead += (
            f" It is for {pin.architecture}, which this {engine.architecture} engine would have to emulate."
        )
    return NotReadyError(
        f"The frozen image {pin.id} is not on this engine. {instead} On the machine that froze the study, "
        "put it in the store with `sealrun freeze STUDY --with-images`, or copy it with its name "
        "(docker save, docker load), or start a new run."
    )


def _pin(image: Image, origin: Literal["pulled", "built"], reference: str) -> ImagePin:
    _log.info("Pinning the image %s (%s) as %s", reference, origin, image.id)
    return ImagePin(
        id=image.id,
        architecture=image.architecture,
        origin=origin,
        reference=reference,
        fingerprint=image.fingerprint,
    )


def _reference(image: Image, name: str) -> str:
    """The name with its registry digest. An image that never was in that registry has only its name."""
    named = f"{name}:".removeprefix("docker.io/").removeprefix("library/")
    for reference in image.references:
        repository = reference.partition("@")[0].removeprefix("docker.io/").removeprefix("library/")
        if named.startswith((f"{repository}:", f"{repository}@")):
            return reference
    return name


def _pull(engine: Engine, name: str, say: Say, architecture: str | None = None) -> Image:
    """Raises NotReadyError, with the remedy. With no `architecture`, the engine's is preferred."""
    say(f"Pulling {name}")
    complaint = engine.pull(name, architecture)
    if complaint and architecture is None and lacks_platform(complaint):
        architecture = "arm64" if engine.architecture == "amd64" else "amd64"
        say(f"{name} is not published for {engine.architecture}. Pulling it for {architecture}")
        complaint = engine.pull(name, architecture)
    if complaint is None and (image := engine.image(name, architecture)):
        return image
    wanted = architecture or engine.architecture
    complaint = complaint or f"the engine does not have it for {wanted} afterwards"
    remedy = remedy_for(complaint) or _PULL_REMEDY
    raise NotReadyError(f"Could not pull {name} ({complaint}). {remedy}")


def _check(engine: Engine, settings: Settings, recipe: Recipe, name: str, image: Image) -> None:
    """Refuse an image that lacks what the `command` actor is promised. Each id is tried once."""
    passed = settings.cache / "images" / f"{hex_of(image.id)}.checked"
    with locked(passed):
        if passed.exists():
            return
        probe = Container(image.id, ("sh", "-c", _LIST_MISSING, "sh", *recipe.programs))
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


_SECONDS = 120


def require_runnable(engine: Engine, image: Image, name: str, say: Say) -> None:
    """Raises NotReadyError, with the remedy, unless the image is native or its shell runs here.

    No engine's API says what it can emulate, so it is tried, once for each architecture.
    """
    if image.architecture in (engine.architecture, *engine.emulated):
        return
    succeeded, log = engine.run(Container(image.id, ("sh", "-c", ":")), _SECONDS)
    if not succeeded:
        raise NotReadyError(
            f"The image {name} is for {image.architecture}. This engine is {engine.architecture}, and could "
            f"not run `sh` in it ({log or 'no output'}). Use an image for {engine.architecture}, or a "
            f"machine that is {image.architecture}. {enable_emulation(image.architecture)}"
        )
    engine.emulated.add(image.architecture)
    say(f"warning: {name} is for {image.architecture}. This {engine.architecture} engine emulates it.")
