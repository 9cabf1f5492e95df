"""Remembers the images that were built or pulled for this store's studies, for `clean --images`."""

from pathlib import Path

from sealrun.runtime.cache import key_of
from sealrun.supervisor.machine import Machine


def note_brought(machine: Machine, name: str) -> None:
    """Note an image that the engine did not have before."""
    _folder(machine).mkdir(parents=True, exist_ok=True)
    (_folder(machine) / key_of(name.encode())).write_bytes(name.encode())


def brought_images(machine: Machine) -> set[str]:
    """Their names, whether or not the engine still has them."""
    return {path.read_bytes().decode() for path in _folder(machine).glob("*")} - {""}


def forget_brought(machine: Machine, name: str) -> None:
    """So that an image of this name that the user pulls later is left alone."""
    (_folder(machine) / key_of(name.encode())).unlink(missing_ok=True)


def _folder(machine: Machine) -> Path:
    store = machine.catalog.backend.location.encode(errors="replace")
    return machine.settings.cache / "brought" / key_of(store)
