"""Runs a bundle's command checks again, on its own snapshots, and compares their verdicts."""

from collections.abc import Iterator
from dataclasses import replace

from sealrun.errors import InputError
from sealrun.evidence.journals.entries import CheckReceipt
from sealrun.evidence.run_evidence import Evidence
from sealrun.replay.downloads import lacks_downloads, recorded_fetches
from sealrun.replay.images import StandInSandbox, obtain_images
from sealrun.replay.trust import require_trust_to_execute
from sealrun.scoring.chain import ChainState
from sealrun.scoring.checks import verdicts as checks
from sealrun.scoring.episode import CheckRun
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.resources import throwaway_resources
from sealrun.supervisor.checks.runner import run_check
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.running.signals import in_threads
from sealrun.verify.findings import Verdict


def recheck(machine: Machine, evidence: Evidence, verdict: Verdict, trust: bool) -> Verdict:
    """Add to `verify`'s verdict a problem for each command check that ends otherwise when run again.

    Raises InputError if the bundle withholds their inputs, or is another machine's and not trusted.
    """
    if verdict.abilities and verdict.abilities.rerun.possible == "no":
        raise InputError("This bundle withholds private inputs, so its checks cannot be run again.")
    require_trust_to_execute(machine, evidence, trust, "Running its checks")
    study, stand_ins = evidence.study, obtain_images(machine, evidence)
    sandbox = StandInSandbox(machine, study.freeze.image, stand_ins)
    jobs = study.manifest.schedule.concurrency
    with throwaway_resources(machine, study, sandbox=sandbox) as resources:
        by_chain = in_threads(lambda chain: list(_again(resources, evidence, chain)), study.chains, jobs)
    found = [problem for problems in by_chain for problem in problems]
    problems = (*verdict.problems, *filter(None, found))
    warnings = (*verdict.warnings, *(f"checks ran in {s.used}, not in {s.frozen}" for s in stand_ins))
    if any(task.has_container_checks for _, task in study.manifest.every_task()):
        warnings += (
            "checks with `in: container` were not run again, since only `replay` makes their container",
        )
    changes = {"ok": not problems, "problems": problems, "warnings": warnings, "rechecked": len(found)}
    return verdict.model_copy(update=changes)


def _again(resources: CallResources, evidence: Evidence, chain: Chain) -> Iterator[str | None]:
    """For each check, how it differs, if it does."""
    state = ChainState(resources.study, chain)
    events = evidence.journal(chain).events
    runner = CallRunner(
        replace(resources, recorded=recorded_fetches(resources.study, events)), chain, state.derived
    )
    for event in events:
        step = state.next_step
        is_whole = isinstance(event, CheckReceipt) and not lacks_downloads(event)
        if (
            is_whole
            and isinstance(event, CheckReceipt)
            and isinstance(step, CheckRun)
            and not step.check.is_in_container
        ):
            then, now = _outcome(state, step, event), _outcome(state, step, run_check(runner, step))
            difference = f"{event.call}: check {event.check} {then} in the bundle, but {now} now"
            yield None if then == now else difference
        state.apply(event)


def _outcome(state: ChainState, step: CheckRun, receipt: CheckReceipt) -> str:
    held = checks.command_holds(state.derived, step.check, receipt)
    score = checks.printed_score(state.derived, step.check, receipt)
    word = "passes" if held is True else "fails" if held is False else "cannot run"
    return word if score is None else f"{word} with the score {score}"
