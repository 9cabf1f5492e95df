"""The table of model traffic by phase, with declared diagnostics apart."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.evidence.capture import Usage
from sealrun.report.content.text import number, total
from sealrun.report.terminal.drawing import plain, table
from sealrun.scoring.document import Phase, Results

PHASE_HEADERS = ("requests (failed)", "tokens in / out", "cache reported", "seconds", "bytes out / in")


def show_phases(document: Results) -> Iterator[RenderableType]:
    rows = [
        [arm, name, *phase_cells(phase)]
        for arm, found in document.phases.items()
        for name, phase in found.items()
    ]
    rows += [
        ["(before)", "diagnostic", *phase_cells(each.traffic)]
        for each in document.diagnostics
        if each.traffic
    ]
    if len({row[1] for row in rows}) > 1:
        yield table(["arm", "phase", *PHASE_HEADERS, document.currency], rows, labels=2, title="By phase")
    for each in document.diagnostics:
        usage, source = (
            each.usage or Usage(),
            f"bundle {each.bundle}" if each.bundle else "as the author declares",
        )
        yield plain(
            f"Diagnostic before the freeze, counted in no arm: {each.note} Calls: {number(each.calls)}; "
            f"tokens in / out: {number(usage.input)} / {number(usage.output)} ({source})."
        )


def phase_cells(phase: Phase) -> list[str]:
    usage = phase.usage or Usage()
    return [
        f"{phase.requests:,} ({phase.failures:,})",
        f"{number(usage.input)} / {total(usage.output, phase.usage_missing)}",
        f"{phase.cached_reported:,} of {phase.requests:,}",
        total(phase.seconds, phase.seconds_missing),
        f"{phase.request_bytes:,} / {phase.response_bytes:,}",
        "UNKNOWN" if phase.cost is None else total(phase.cost, phase.cost_missing),
    ]
