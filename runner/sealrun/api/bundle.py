"""Opens a bundle from Python. It needs no Docker, and no network unless the store is on S3."""

import os
from functools import cached_property
from typing import Any

from sealrun.base.settings import read_settings
from sealrun.errors import InputError
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.presented import Presented, present
from sealrun.report.content.rows import episode_rows
from sealrun.store.backends.location import open_backend
from sealrun.verify.bundle import verify_evidence

Row = dict[str, str | int | float | bool | None]


class Bundle:
    """A sealed run, from `open_bundle`. Every figure is computed again from its evidence."""

    def __init__(self, evidence: Evidence) -> None:
        if evidence.bundle_digest is None:
            raise InputError(f"Run {evidence.run.id} is still open. Resume or abandon it to get a bundle.")
        self._evidence = evidence
        self.digest: str = evidence.bundle_digest
        self.run: str = evidence.run.id

    def __repr__(self) -> str:
        return f"<Bundle {self.digest} of run {self.run}>"

    @cached_property
    def _document(self) -> Presented:
        return present(self._evidence)

    def episodes(self) -> list[Row]:
        """One flat row for each episode, with the columns of the CSV report."""
        return episode_rows(self._document, self._evidence.study.manifest)

    def comparisons(self) -> list[Row]:
        """One flat row for each other arm and measure."""
        return [each.model_dump(exclude={"by_cluster"}) for each in self._document.comparisons]

    def results(self) -> dict[str, Any]:
        """What `sealrun show --json` prints."""
        return self._document.model_dump(mode="json")

    def read(self, digest: str) -> bytes:
        """The exact bytes of one object, such as a prompt."""
        return self._evidence.objects.read(digest)

    def problems(self) -> list[str]:
        """What `sealrun verify` finds wrong. Empty if the evidence holds."""
        return list(verify_evidence(self._evidence).problems)


def open_bundle(
    ref: str | os.PathLike[str] = "latest", store: str | os.PathLike[str] | None = None
) -> Bundle:
    """`ref` and `store` mean what they do on the command line."""
    location = read_settings(None if store is None else os.fspath(store)).store
    return Bundle(Catalog(open_backend(location)).find(os.fspath(ref)))
