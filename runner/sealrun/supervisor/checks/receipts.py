"""Stores what every command check leaves, wherever it ran."""

from pathlib import Path

from sealrun.base.records import now
from sealrun.evidence.capture import Process
from sealrun.evidence.journals.entries import CheckReceipt
from sealrun.runtime.paths import CallPaths
from sealrun.scoring.checks.junit import MAX_REPORT_BYTES
from sealrun.scoring.episode import CheckRun
from sealrun.store.objects.interface import ObjectWriter
from sealrun.study.manifest.environment.environment import Environment, relaxations
from sealrun.supervisor.calls.collector import store_capture


def check_receipt(
    batch: ObjectWriter,
    step: CheckRun,
    environment: Environment,
    process: Process,
    paths: CallPaths,
    report: Path | None,
) -> CheckReceipt:
    """A receipt with the check's output and its report of tests. The caller adds what only it has seen."""
    return CheckReceipt(
        at=now(),
        call=step.call,
        check=step.check.id,
        workspace=step.workspace,
        process=process,
        stdout=store_capture(batch, paths.stdout),
        stderr=store_capture(batch, paths.stderr),
        relaxed=relaxations(environment),
        report=batch.put_file(report) if report and report.stat().st_size <= MAX_REPORT_BYTES else None,
    )
