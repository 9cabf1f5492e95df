"""Opens what an operation works on: the store, a run's evidence, a study and the engine."""

import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from sealrun.base.settings import Settings, read_settings
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.exports import names_export, open_export
from sealrun.evidence.run_evidence import Evidence
from sealrun.store.backends.location import open_backend
from sealrun.supervisor.consent import Consent as Consent

if TYPE_CHECKING:
    from sealrun.supervisor.machine import Machine
    from sealrun.supervisor.running.supervisor import Display

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


class Context:
    """The store that operations use, and who hears of their progress.

    `store` means what `--store` does. `progress` is given each message, from any thread; a warning starts
    with "warning: ". Without it, the messages go to the log.
    """

    def __init__(self, store: PathLike | None = None, progress: Callable[[str], None] | None = None) -> None:
        self.store = None if store is None else os.fspath(store)
        self.say: Callable[[str], None] = progress or log.info
        self.display: Display | None = None

    @property
    def settings(self) -> Settings:
        return read_settings(self.store)

    def catalog(self) -> Catalog:
        catalog = Catalog(open_backend(self.settings.store))
        log.debug("The store is %s", catalog.backend.location)
        return catalog

    def evidence(self, ref: str) -> Evidence:
        """The run that `ref` names. An export is opened without the store, which then need not be usable."""
        found = open_export(Path(ref)) if names_export(ref) else self.catalog().find(ref)
        log.info("%s is run %s, %s", ref, found.run.id, found.bundle_digest or "which is open")
        return found

    def stored(self, ref: str) -> Evidence:
        """As `evidence`, for an operation that adds to the run. Raises `InputError` for an export."""
        return self.catalog().find_stored(ref)

    def machine(self) -> AbstractContextManager["Machine"]:
        """Connects to the engine, whose client is slow to import."""
        from sealrun.supervisor.machine import open_machine

        return open_machine(self.settings, self.say)
