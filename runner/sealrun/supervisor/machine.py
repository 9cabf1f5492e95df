"""What a supervisor has to work with on this machine."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sealrun.actors.json_lines import printable
from sealrun.base.settings import Settings
from sealrun.base.system import allow_many_files
from sealrun.evidence.catalog import Catalog
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.store.backends.local import LocalBackend
from sealrun.store.backends.location import open_backend
from sealrun.supervisor.calls.scratch import Scratch


@dataclass(frozen=True)
class Machine:
    """The settings, store, engine and scratch folder of this machine. `say` reports progress to the user."""

    settings: Settings
    catalog: Catalog
    engine: Engine
    scratch: Scratch
    say: Callable[[str], None]

    @property
    def protected(self) -> list[Path]:
        """Folders that never reach a workspace, even if a study's `files` contain them."""
        backend = self.catalog.backend
        store = [backend.root] if isinstance(backend, LocalBackend) else []
        return [*store, self.scratch.root, self.settings.cache]

    def without_paths(self, text: str) -> str:
        """Replace this machine's folders with neutral names, in text that goes into a bundle."""
        places = (self.catalog.backend.location, self.scratch.root, self.settings.cache)
        for path, name in zip(places, ("the store", "the scratch folder", "the cache"), strict=True):
            text = text.replace(str(path), f"[{name}]")
        return printable(text)


@contextmanager
def open_machine(settings: Settings, say: Callable[[str], None]) -> Iterator[Machine]:
    """Open the store and connect to the engine. Raises NoEngineError if none answers."""
    allow_many_files()
    catalog = Catalog(open_backend(settings.store))
    with closing(Engine.connect()) as engine:
        yield Machine(settings, catalog, engine, Scratch(settings.scratch), say)
