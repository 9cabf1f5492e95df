"""What an operator can ask for: run a study, or resume, retry or abandon a run."""

from collections.abc import Sequence

from sealrun.base.records import now
from sealrun.errors import InputError
from sealrun.evidence.journals.entries import Retry
from sealrun.evidence.run_evidence import Evidence
from sealrun.evidence.shards import Shard
from sealrun.scoring.chain import ChainState
from sealrun.scoring.results import results
from sealrun.study.frozen.schedule import Chain
from sealrun.study.loader import Study
from sealrun.supervisor.calls.providers import require_keys
from sealrun.supervisor.calls.scratch import RunFolder
from sealrun.supervisor.consent import Consent, sendings
from sealrun.supervisor.distributed.shards import ShardSupervisor
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.running.run_choice import choose_blocks, choose_run, claim_run, frozen_copy, runs_of
from sealrun.supervisor.running.supervisor import Ended, Supervisor, Watcher


def run_study(
    machine: Machine, study: Study, watcher: Watcher, jobs: int | None, new: bool, with_images: bool = False
) -> Ended:
    """Run a study to its seal or to a pause. Its open run is continued, unless `new` is set."""
    require_keys(study.manifest)
    evidence = choose_run(machine, study, new)
    return Supervisor(machine, evidence, watcher, jobs, with_images).supervise()


def run_shard(
    machine: Machine,
    study: Study,
    watcher: Watcher,
    jobs: int | None,
    new: bool,
    with_images: bool,
    shard: Shard,
) -> Ended:
    """Run one shard of a study. The last shard to end seals the run."""
    require_keys(study.manifest)
    evidence = choose_run(machine, study, new, shard)
    return ShardSupervisor(machine, evidence, watcher, jobs, with_images, shard).supervise()


def run_trial(
    machine: Machine,
    study: Study,
    watcher: Watcher,
    jobs: int | None,
    blocks: int | None,
    tasks: Sequence[str],
) -> Ended:
    """Run a few of a study's blocks as a diagnostic run of its own."""
    chosen = choose_blocks(study.manifest, blocks, tasks)
    require_keys(study.manifest)
    known = runs_of(machine, study.manifest)
    evidence = claim_run(machine, frozen_copy(machine, study), known, chosen)
    return Supervisor(machine, evidence, watcher, jobs).supervise()


def resume_run(
    machine: Machine, evidence: Evidence, watcher: Watcher, jobs: int | None, consent: Consent
) -> Ended:
    """Continue an open run from its frozen copy. For a sealed run it only gives the results."""
    if evidence.bundle is not None:
        machine.say(f"Run {evidence.run.id} is already sealed.")
        return Ended(results(evidence), None)
    require_trust(machine, evidence, consent)
    return Supervisor(machine, evidence, watcher, jobs).supervise()


def abandon_run(
    machine: Machine, evidence: Evidence, watcher: Watcher, reason: str, consent: Consent
) -> Ended:
    """Seal an open run as incomplete. Raises `InputError` if it is sealed already."""
    if evidence.bundle is not None:
        raise InputError(f"Run {evidence.run.id} is already sealed, so there is nothing to abandon.")
    require_trust(machine, evidence, consent)
    return Supervisor(machine, evidence, watcher, None).abandon(reason)


def retry_run(
    machine: Machine, evidence: Evidence, watcher: Watcher, jobs: int | None, reason: str, consent: Consent
) -> Ended:
    """Journal a retry for each chain that may have one, and then run as usual."""
    require_trust(machine, evidence, consent)
    require_keys(evidence.study.manifest)
    run = evidence.run.id
    with RunFolder(machine.scratch, run, evidence.run_digest).held():
        evidence = machine.catalog.find(run)
        due = _retries(machine, evidence)
        if evidence.bundle is not None:
            machine.catalog.reopen(run)
            evidence = machine.catalog.open_run(run)
        for chain, episode in due:
            decision = Retry(at=now(), episode=episode, reason=reason)
            evidence.journal(chain).append(evidence.backend, evidence.prefix(chain), decision)
        return Supervisor(machine, evidence, watcher, jobs).carry_on()


def _retries(machine: Machine, evidence: Evidence) -> list[tuple[Chain, str]]:
    if results(evidence).abandoned is not None:
        raise InputError(f"Run {evidence.run.id} was abandoned, which is final. Start another run.")
    due: list[tuple[Chain, str]] = []
    refusals: list[str] = []
    for chain in evidence.study.chains:
        state = ChainState(evidence.study, chain, evidence.journal(chain).events)
        for episode in (episode for episode in state.episodes if episode.outcome.status == "error"):
            if obstacle := state.obstacle_to_retry(episode.id):
                refusals.append(f"{episode.id} cannot be retried: {obstacle}.")
            else:
                due.append((chain, episode.id))
                break
    if not due:
        raise InputError("\n".join(refusals) or f"Run {evidence.run.id} has no errored episode to retry.")
    for refusal in refusals:
        machine.say(refusal)
    return due


def require_trust(machine: Machine, evidence: Evidence, consent: Consent) -> None:
    """Raises `InputError` for a freeze from another machine, unless `consent` allows all that it would do."""
    study = evidence.study
    if machine.scratch.trusts(study.digest):
        return
    providers = study.manifest.providers.values()
    if lacking := consent.lacks(providers):
        would = "; ".join([f"use the image {study.freeze.image.reference}", *sendings(providers)])
        raise InputError(
            f"Run {evidence.run.id} was frozen on another machine. Continuing it would {would}.\n"
            f"If that is what you want, add {lacking}, or use `sealrun run` on your own copy of the study."
        )
    machine.scratch.trust(study.digest)
