"""Checks that a run's record agrees with itself and with its freeze."""

from collections.abc import Iterator

from sealrun.base.wording import counted
from sealrun.evidence.bundle import Run, run_id
from sealrun.study.frozen.freeze import Freeze


def record_contradictions(run: Run, freeze: Freeze) -> Iterator[str]:
    """Each way in which the record cannot be one that `Catalog.claim_run` wrote."""
    named = (*run.earlier, *run.earlier_trials)
    # Counted, so that a false ordinal cannot make us build a huge list.
    same_freeze = run_id(run.freeze, run.ordinal).partition("-")[0]
    ordinals = {number for start, _, number in (id.partition("-") for id in named) if start == same_freeze}
    lower = sum(len(number) < 100 and int(number) < run.ordinal for number in ordinals)
    if (unnamed := run.ordinal - 1 - lower) > 0:
        yield f"it is run {run.ordinal} of its freeze, but leaves out {counted(unnamed, 'earlier run')}"
    if run.id in named:
        yield "it names itself as an earlier run"
    if len(set(named)) < len(named):
        yield "it names an earlier run twice"
    if run.replicates != (freeze.replication.bundle if freeze.replication else None):
        yield "its record and its freeze disagree on which bundle it replicates"
    if run.trial and list(run.trial) != sorted({n for n in run.trial if 0 <= n < len(freeze.schedule)}):
        yield "its trial does not name blocks of the schedule, once each and in order"
