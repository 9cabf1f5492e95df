"""Finds the importers by their folders, and imports none until it is used."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sealrun.errors import InputError

if TYPE_CHECKING:
    from sealrun.importers.interface import Importer


def importer_help() -> dict[str, str | None]:
    """By each importer's name, the docstring of its folder."""
    names = sorted(path.parent.name for path in Path(__file__).parent.glob("*/importer.py"))
    return {name: import_module(f"sealrun.importers.{name}").__doc__ for name in names}


def importer_named(name: str) -> "Importer[Any]":
    """The importer in that folder, with its default options."""
    importer: Importer[Any] = import_module(f"sealrun.importers.{name}.importer").IMPORTER
    return importer


@contextmanager
def naming_the_right_importer(used: "Importer[Any]", sources: Sequence[Path]) -> Iterator[None]:
    """Adds to an `InputError` the command for a source that only another importer recognises."""
    try:
        yield
    except InputError as error:
        for source in sources:
            for name in importer_help():
                if _recognises(importer_named(name), source) and not _recognises(used, source):
                    raise InputError(f"{error}\nTo import {source}, use `sealrun import {name}`.") from None
        raise


def _recognises(importer: "Importer[Any]", source: Path) -> bool:
    with suppress(InputError, OSError):
        return importer.recognises(source)
    return False
