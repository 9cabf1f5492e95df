"""Starts, continues and ends runs. Each operation returns how the run ended, and a pause is no error."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn, Protocol

from sealrun.api.context import Consent, Context
from sealrun.api.operation import operation
from sealrun.errors import InputError
from sealrun.evidence.run_evidence import Evidence
from sealrun.evidence.shards import Shard
from sealrun.replay import own_providers
from sealrun.replay import rerun as replication
from sealrun.report.content.text import counted
from sealrun.scoring.document import EpisodeResult, Results
from sealrun.study.loader import Study
from sealrun.supervisor import operations
from sealrun.supervisor.calls.scratch import Scratch
from sealrun.supervisor.distributed import cluster
from sealrun.supervisor.distributed import merge as merging
from sealrun.supervisor.running import chain_status
from sealrun.supervisor.running.assigned_blocks import AssignedBlocks
from sealrun.supervisor.running.supervisor import Ended as Ended

Forecast = chain_status.Forecast


class Display(Protocol):
    """Shows a run as it goes. Set it as a context's `display`, or each episode becomes a message."""

    def began(self, episodes: Sequence[EpisodeResult]) -> None:
        """Given all the episodes of this run or shard, those that are done included."""

    def finished(self, episode: EpisodeResult) -> None:
        """Called from the chains' threads."""

    def leave(self, ended: Ended) -> NoReturn:
        """End this process now, as a second Ctrl-C asks."""


class _Watcher:
    def __init__(self, context: Context) -> None:
        self._say, self._display = context.say, context.display
        self.leave = self._display.leave if self._display else None

    def began(self, document: Results, part: AssignedBlocks) -> None:
        chains = {chain.id for chain in part.chains}
        episodes = [episode for episode in document.everything() if episode.chain in chains]
        pending = sum(episode.status == "pending" for episode in episodes)
        model = ", with a scripted model" if document.scripted else ""
        name = f"{document.run}, {part.name}" if part.name else document.run
        self._say(f"Run {name}: {pending:,} of {counted(len(episodes), 'episode')} to do{model}.")
        if self._display:
            self._display.began(episodes)

    def finished(self, episode: EpisodeResult) -> None:
        if self._display:
            self._display.finished(episode)
        else:
            self._say(f"{episode.id} {episode.status}")


@operation
def run(
    context: Context,
    study: Study,
    jobs: int | None = None,
    new: bool = False,
    with_images: bool = False,
    shard: str | None = None,
    scheduler: str | None = None,
) -> Ended:
    """Freeze a study if need be, run it and seal it. Its open run is continued, unless `new` is set.

    `shard` is K/N, to run one part of it. `scheduler` is the address of a Dask cluster to run it on.
    """
    start: Callable[..., Ended] = operations.run_study
    if shard is not None and scheduler is not None:
        raise InputError("--shard and --cluster are two ways to divide a run. Give only one.")
    if shard is not None and new:
        raise InputError("Each shard would start a run. Open one for all: sealrun freeze STUDY --shards N")
    if shard is not None:
        start = partial(operations.run_shard, shard=Shard.parse(shard))
    elif scheduler is not None:
        start = partial(cluster.run_on_cluster, address=scheduler)
    with context.machine() as machine:
        return start(machine, study, _Watcher(context), jobs, new, with_images)


@operation
def trial(context: Context, study: Study, jobs: int | None, blocks: int | None, tasks: list[str]) -> Ended:
    """Run a few blocks as a diagnostic: one for each of `tasks`, and then more, up to `blocks`."""
    with context.machine() as machine:
        return operations.run_trial(machine, study, _Watcher(context), jobs, blocks, tasks)


@operation
def resume(context: Context, evidence: Evidence, jobs: int | None, consent: Consent) -> Ended:
    """Continue an open run from its frozen copy."""
    with context.machine() as machine:
        return operations.resume_run(machine, evidence, _Watcher(context), jobs, consent)


@operation
def forecast(context: Context, evidence: Evidence) -> Forecast:
    """What `resume` would do. It changes nothing, and needs no engine."""
    return chain_status.forecast(evidence, Scratch(context.settings.scratch))


@operation
def retry(context: Context, evidence: Evidence, jobs: int | None, reason: str, consent: Consent) -> Ended:
    """Run errored episodes again. Every attempt stays in the record, with `reason`."""
    with context.machine() as machine:
        return operations.retry_run(machine, evidence, _Watcher(context), jobs, reason, consent)


@operation
def abandon(context: Context, evidence: Evidence, reason: str, consent: Consent) -> Ended:
    """Store an open run's open calls, and seal it as incomplete."""
    with context.machine() as machine:
        return operations.abandon_run(machine, evidence, _Watcher(context), reason, consent)


@operation
def rerun(
    context: Context,
    original: Evidence,
    base_url: str | None,
    key_env: str | None,
    providers_file: Path | None,
    model: str | None,
    jobs: int | None,
    trust: bool,
) -> Ended:
    """Run a bundle's frozen study again, live, with the caller's own providers."""
    needed = replication.providers_needed(original.study)
    providers = own_providers.own_providers(needed, base_url, key_env, providers_file)
    with context.machine() as machine:
        return replication.rerun(machine, original, _Watcher(context), providers, model, jobs, trust)


@operation
def merge(context: Context, stores: Sequence[str]) -> Ended:
    """Join the runs of shards from their own stores, and seal the run if it is whole. Needs no engine."""
    return merging.merge([Context(store).catalog() for store in stores], context.catalog())
