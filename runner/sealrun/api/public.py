"""The public API: plan a study, run it, and read its bundle. These names and signatures are kept for good."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from sealrun import api
from sealrun.api.context import Context, PathLike
from sealrun.base.wording import command_line
from sealrun.errors import EvidenceError as EvidenceError
from sealrun.errors import InputError as InputError
from sealrun.errors import NotReadyError as NotReadyError
from sealrun.errors import PausedError as PausedError
from sealrun.errors import SealrunError as SealrunError
from sealrun.errors import os_errors_as_ours
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.presented import Presented
from sealrun.report.content.rows import episode_rows

Row = dict[str, str | int | float | bool | None]


class Bundle:
    """A sealed run, from `open_bundle` or `run_study`. Every figure is computed again from its evidence."""

    def __init__(self, evidence: Evidence, context: Context | None = None) -> None:
        if evidence.bundle_digest is None:
            raise InputError(f"Run {evidence.run.id} is still open. Resume or abandon it to get a bundle.")
        self._evidence, self._context = evidence, context or Context()
        self.digest: str = evidence.bundle_digest
        self.run: str = evidence.run.id

    def __repr__(self) -> str:
        return f"<Bundle {self.digest} of run {self.run}>"

    @cached_property
    @os_errors_as_ours()
    def _document(self) -> Presented:
        return api.results.show(self._evidence)

    def episodes(self) -> list[Row]:
        """One flat row for each episode, with the columns of the CSV report."""
        return episode_rows(self._document, self._evidence.study.manifest)

    def comparisons(self) -> list[Row]:
        """One flat row for each other arm and measure."""
        return [
            each.model_dump(exclude={"by_cluster", "finding"})
            | {"kind": each.finding.kind if each.finding else None}
            for each in self._document.comparisons
        ]

    def results(self) -> dict[str, Any]:
        """What `sealrun show --json` prints."""
        return self._document.model_dump(mode="json")

    @os_errors_as_ours()
    def read(self, digest: str) -> bytes:
        """The exact bytes of one object, such as a prompt."""
        return self._evidence.objects.read(digest)

    @os_errors_as_ours()
    def problems(self) -> list[str]:
        """What `sealrun verify` finds wrong. Empty if the evidence holds."""
        return list(api.checks.verify_evidence(self._evidence).problems)

    @os_errors_as_ours()
    def report(self, path: PathLike, *, format: str | None = None) -> Path:
        """Write the report, and return its path.

        `format` is html, md or csv, or for a folder atif or charts. By default the suffix decides.
        """
        written = api.reports.write(self._context, self._evidence, self.digest, os.fspath(path), format)
        return Path(written.path)

    @os_errors_as_ours()
    def export(self, path: PathLike) -> Path:
        """Write the bundle as a new BagIt folder, or a .zip, .tar or .tar.gz of one, and return its path."""
        return Path(api.sharing.export(self._evidence, Path(path)).path)

    @os_errors_as_ours()
    def replay(self, *, jobs: int | None = None, trust: bool = False) -> list[dict[str, Any]]:
        """Run the real actors again on the recorded exchanges, and return the differences.

        It needs Docker, and no key. Raises `InputError` for a freeze from another machine, unless `trust`.
        """
        found = api.checks.replay(self._context, self._evidence, _checked(jobs), trust)
        return [difference.model_dump(mode="json") for difference in found.differences]


@os_errors_as_ours()
def open_bundle(ref: PathLike = "latest", store: PathLike | None = None) -> Bundle:
    """Open a sealed run. `ref` and `store` mean what they do on the command line.

    It needs no Docker, and no network unless the store is on S3. Raises `InputError` for an open run.
    """
    context = Context(store)
    return Bundle(context.evidence(os.fspath(ref)), context)


@os_errors_as_ours()
def plan_study(path: PathLike) -> dict[str, Any]:
    """What `sealrun plan --json` prints. It needs no Docker. Raises `InputError` for a faulty study."""
    return api.plans.plan(api.plans.load(Context(), path)).model_dump(mode="json")


@os_errors_as_ours()
def run_study(
    path: PathLike,
    *,
    store: PathLike | None = None,
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    reuse: PathLike | None = None,
) -> Bundle:
    """Freeze a study if need be, run it and seal it. Continues the study's open run if it has one.

    A run that was sealed, but stopped before it was reported or returned, is returned with nothing run.
    `progress` is given each message, from any thread. Raises `PausedError` if the run stops early. In the
    main thread, Ctrl-C and SIGTERM stop it once its open calls have finished. `reuse` means what `--reuse`
    does: it names a run, a bundle or an export.
    """
    context = Context(store, progress)
    source = None if reuse is None else os.fspath(reuse)
    document, pause = api.runs.run(context, api.plans.load(context, path), _checked(jobs), reuse=source)
    if document.bundle is None:
        resume = command_line("resume", document.run, store=context.store)
        raise PausedError(
            f"Run {document.run} is paused: {pause}\nCall run_study again to continue it, or use: {resume}"
        )
    bundle = open_bundle(document.bundle, store)
    api.runs.note_reported(context, document)
    return bundle


def _checked(jobs: int | None) -> int | None:
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= 256):
        raise InputError(f"jobs is {jobs!r}. Give a whole number from 1 to 256, or leave it out.")
    return jobs
