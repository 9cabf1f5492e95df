"""Finds out whether the engine runs an image of another architecture."""

from sealrun.errors import NotReadyError
from sealrun.runtime.cache import Say
from sealrun.runtime.engine.container import Container
from sealrun.runtime.engine.docker_engine import Engine, Image
from sealrun.runtime.engine.remedies import enable_emulation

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
