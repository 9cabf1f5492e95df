"""Finds a frozen image on this engine, whose image store may know it by another id than the freeze does."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sealrun.base.records import Digest, hex_of
from sealrun.evidence.image_archives import read_archive
from sealrun.evidence.images import is_frozen_image
from sealrun.runtime.cache import locked, publish_bytes
from sealrun.runtime.engine.docker_engine import Engine, Image
from sealrun.study.frozen.pins import ImagePin

_NAME = re.compile(r"([a-z0-9][a-z0-9._:-]*/)*[a-z0-9][a-z0-9._-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?")


def find_image(engine: Engine, cache: Path, pin: ImagePin, names: Iterable[str] = ()) -> Image | None:
    """The pinned image, if the engine has it. From then on `engine.local_id(pin.id)` is its id here.

    A pin with no fingerprint is looked for only under its id, its reference and `names`, since each
    candidate must then be read whole.
    """
    image = engine.image(pin.id, pin.architecture)
    if image is None and (fingerprint := pin.fingerprint or _recall(cache, pin)):
        image = engine.image_with(fingerprint, pin.architecture)
    elif image is None:
        named = filter(None, (engine.image(name, pin.architecture) for name in _names(pin, names)))
        if image := next((each for each in named if _has_frozen_id(engine, each, pin)), None):
            remember_fingerprint(cache, pin, image.fingerprint)
    if image:
        engine.use_for(pin.id, image)
    return image


def remember_fingerprint(cache: Path, pin: ImagePin, fingerprint: Digest) -> None:
    """For a pin that has none. The caller has seen that the pin's id leads to this fingerprint."""
    with locked(_note(cache, pin)):
        publish_bytes(fingerprint.encode(), _note(cache, pin))


def _recall(cache: Path, pin: ImagePin) -> Digest | None:
    with suppress(OSError):
        return _note(cache, pin).read_text(errors="replace")
    return None


def _note(cache: Path, pin: ImagePin) -> Path:
    # A bundle chooses the architecture's text, so it is not used as a path.
    return cache / "images" / f"{hex_of(pin.id)}-{pin.architecture.encode().hex()[:32]}.fingerprint"


def _names(pin: ImagePin, more: Iterable[str]) -> Iterator[str]:
    """The reference of an image that was built from a Dockerfile is a path, and no name."""
    return filter(_NAME.fullmatch, dict.fromkeys((pin.reference, *more)))


def _has_frozen_id(engine: Engine, image: Image, pin: ImagePin) -> bool:
    """Whether the other image store would give this image the pin's id."""
    # The containerd store's id for a pulled image is its digest in the registry.
    if any(reference.endswith(f"@{pin.id}") for reference in image.references):
        return True
    archived = read_archive(engine.save(image))
    return archived is not None and is_frozen_image(archived, pin)
