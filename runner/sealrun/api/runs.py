"""Starts, continues and ends runs. Each operation returns how the run ended, and a pause is no error."""

from collections.abc import Sequence
from pathlib import Path

from sealrun.api.context import Consent, Context
from sealrun.api.reuse import announced, open_source
from sealrun.errors import InputError, NotReadyError
from sealrun.evidence.run_evidence import Evidence
from sealrun.evidence.shards import Shard
from sealrun.replay import own_providers
from sealrun.replay import rerun as replication
from sealrun.scoring.document import Results
from sealrun.scoring.results import results
from sealrun.study.loader import Study
from sealrun.supervisor.calls.providers import require_keys
from sealrun.supervisor.calls.scratch import RunFolder, Scratch
from sealrun.supervisor.distributed import merge as merging
from sealrun.supervisor.distributed.cluster import Coordinator, connected
from sealrun.supervisor.distributed.shards import ShardSupervisor
from sealrun.supervisor.running import chain_status
from sealrun.supervisor.running.retries import record_retries
from sealrun.supervisor.running.run_choice import (
    choose_blocks,
    choose_run,
    claim_run,
    frozen_copy,
    require_trust,
    runs_of,
)
from sealrun.supervisor.running.supervisor import Ended as Ended
from sealrun.supervisor.running.supervisor import RunOptions, Supervisor

Forecast = chain_status.Forecast


def run(
    context: Context,
    study: Study,
    jobs: int | None = None,
    new: bool = False,
    with_images: bool = False,
    shard: str | None = None,
    scheduler: str | None = None,
    reuse: str | None = None,
) -> Ended:
    """Freeze a study if need be, run it and seal it. Its open run is continued, unless `new` is set.

    A sealed run is given again, with nothing run, until `note_reported` is called for it.
    `shard` is K/N, to run one part of it. `scheduler` is the address of a Dask cluster to run it on.
    `reuse` names a bundle, whose chains are taken over where their inputs are the same.
    """
    if shard is not None and scheduler is not None:
        raise InputError("--shard and --cluster are two ways to divide a run. Give only one.")
    if shard is not None and new:
        raise InputError("Each shard would start a run. Open one for all: sealrun freeze STUDY --shards N")
    part, options = (
        None if shard is None else Shard.parse(shard),
        RunOptions(jobs, context.display, with_images),
    )
    source = None if reuse is None else open_source(context, reuse)
    with context.machine() as machine:
        if scheduler is not None:
            with connected(scheduler) as client:
                evidence = announced(context, choose_run(machine, study, new, source=source))
                return Coordinator(machine, evidence, options, client).supervise()
        require_keys(study.manifest)
        evidence = announced(context, choose_run(machine, study, new, part, source))
        if part:
            return ShardSupervisor(machine, evidence, options, part).supervise()
        return Supervisor(machine, evidence, options).supervise()


def note_reported(context: Context, document: Results) -> None:
    """Record that the user has a sealed run's results, so that the next `run` starts another."""
    if document.bundle is None:
        return
    try:
        context.catalog().note_reported(document.run, document.bundle)
    except (NotReadyError, OSError) as error:
        context.say(
            f"warning: {error}\nThe next `run` may show run {document.run} again. --new starts another."
        )


def trial(context: Context, study: Study, jobs: int | None, blocks: int | None, tasks: list[str]) -> Ended:
    """Run a few blocks as a diagnostic: one for each of `tasks`, and then more, up to `blocks`."""
    with context.machine() as machine:
        chosen = choose_blocks(study.manifest, blocks, tasks)
        require_keys(study.manifest)
        known = runs_of(machine, study.manifest)
        evidence = claim_run(machine, frozen_copy(machine, study), known, chosen)
        return Supervisor(machine, evidence, RunOptions(jobs, context.display)).supervise()


def resume(context: Context, evidence: Evidence, jobs: int | None, consent: Consent) -> Ended:
    """Continue an open run from its frozen copy. For a sealed run it only gives the results."""
    with context.machine() as machine:
        if evidence.bundle is not None:
            machine.say(f"Run {evidence.run.id} is already sealed.")
            return Ended(results(evidence), None)
        require_trust(machine, evidence, consent)
        return Supervisor(machine, evidence, RunOptions(jobs, context.display)).supervise()


def forecast(context: Context, evidence: Evidence) -> Forecast:
    """What `resume` would do. It changes nothing, and needs no engine."""
    return chain_status.forecast(evidence, Scratch(context.settings.scratch))


def retry(context: Context, evidence: Evidence, jobs: int | None, reason: str, consent: Consent) -> Ended:
    """Run errored episodes again. Every attempt stays in the record, with `reason`."""
    with context.machine() as machine:
        require_trust(machine, evidence, consent)
        require_keys(evidence.study.manifest)
        with RunFolder(machine.scratch, evidence.run.id, evidence.run_digest).held():
            evidence = record_retries(machine, evidence.run.id, reason)
            return Supervisor(machine, evidence, RunOptions(jobs, context.display)).carry_on()


def abandon(context: Context, evidence: Evidence, reason: str, consent: Consent) -> Ended:
    """Store an open run's open calls, and seal it as incomplete."""
    with context.machine() as machine:
        if evidence.bundle is not None:
            raise InputError(f"Run {evidence.run.id} is already sealed, so there is nothing to abandon.")
        require_trust(machine, evidence, consent)
        return Supervisor(machine, evidence, RunOptions()).abandon(reason)


def rerun(
    context: Context,
    original: Evidence,
    base_url: str | None,
    key_env: str | None,
    providers_file: Path | None,
    model: str | None,
    jobs: int | None,
    consent: Consent,
) -> Ended:
    """Run a bundle's frozen study again, live, with the caller's own providers."""
    needed = replication.providers_needed(original.study)
    providers = own_providers.own_providers(needed, base_url, key_env, providers_file)
    with context.machine() as machine:
        return replication.rerun(
            machine, original, RunOptions(jobs, context.display), providers, model, consent
        )


def merge(context: Context, stores: Sequence[str]) -> Ended:
    """Join the runs of shards from their own stores, and seal the run if it is whole. Needs no engine."""
    return merging.merge([Context(store).catalog() for store in stores], context.catalog())
