"""Opens what a command works on, from its options and the environment."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from sealrun.base.records import Digest, hex_of
from sealrun.base.settings import read_settings
from sealrun.cli.output import say
from sealrun.errors import EvidenceError, InputError
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.exports import names_export, open_export
from sealrun.evidence.run_evidence import Evidence
from sealrun.store.backends.location import open_backend
from sealrun.store.snapshots.trees import EMPTY, read_tree

if TYPE_CHECKING:
    from sealrun.study.loader import Study


def open_catalog(store: str | None) -> Catalog:
    return Catalog(open_backend(read_settings(store).store))


def open_evidence(ref: str, store: str | None) -> Evidence:
    """An export is opened without the store, which then need not be usable."""
    return open_export(Path(ref)) if names_export(ref) else open_catalog(store).find(ref)


def read_digest(evidence: Evidence, text: str) -> Digest:
    if not re.fullmatch("[0-9a-f]{64}", hex_of(text)):
        raise InputError(
            f"{text!r} is not a digest. Give sha256:<64 hex digits>, as `sealrun show --json` does."
        )
    digest = f"sha256:{hex_of(text)}"
    if digest != EMPTY and not evidence.objects.has(digest):
        run = evidence.run.id
        raise InputError(
            f"Run {run} has no object {digest}. `sealrun show {run} --json` lists its digests, "
            f"and `sealrun verify {run}` finds any that are lost."
        )
    return digest


def read_snapshot(evidence: Evidence, text: str) -> Digest:
    digest = read_digest(evidence, text)
    if digest != EMPTY:
        # Damage is reported here, so that what fails below is only the choice of object.
        for _ in evidence.objects.stream(digest):
            pass
    try:
        read_tree(evidence.objects, digest)
    except EvidenceError:
        raise InputError(f"{digest} is not a snapshot. `sealrun cat` prints its bytes.") from None
    return digest


def read_study(path: Path) -> "Study":
    from sealrun.study.loader import load_study

    study = load_study(path)
    for warning in study.warnings:
        say(f"warning: {warning}", "yellow")
    return study
