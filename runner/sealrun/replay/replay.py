"""One replay of a run. It writes only to its own scratch folder, reads no key and asks no provider."""

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from sealrun.errors import InputError
from sealrun.evidence.run_evidence import Evidence
from sealrun.replay.chains import ChainReplay
from sealrun.replay.document import NotReplayable, Replayed
from sealrun.replay.images import StandInSandbox, obtain_images
from sealrun.replay.tapes import masking_of
from sealrun.replay.trust import require_trust_to_execute
from sealrun.scoring.document import EpisodeResult
from sealrun.scoring.results import sealed_episodes
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.resources import throwaway_resources
from sealrun.supervisor.calls.scratch import RunFolder, replay_folder
from sealrun.supervisor.machine import Machine


def replay(machine: Machine, evidence: Evidence, jobs: int | None = None, trust: bool = False) -> Replayed:
    """Make a run's calls again on their recorded exchanges, and report every difference.

    Raises InputError if no call can be replayed, or if the freeze is another machine's and not trusted.
    """
    study = evidence.study
    reason = "it was given private inputs, which are withheld"
    private = [
        NotReplayable(call=chain.id, reason=reason) for chain in study.chains if study.is_private(chain)
    ]
    if len(private) == len(study.chains):
        raise InputError(f"No chain of run {evidence.run.id} can be replayed: each was given private inputs.")
    require_trust_to_execute(machine, evidence, trust, "Replaying it")
    folder = replay_folder(machine.scratch, evidence.run.id, evidence.run_digest)
    stand_ins = obtain_images(machine, evidence)
    sandbox = StandInSandbox(machine, study.freeze.image, stand_ins)
    with throwaway_resources(machine, study, sandbox=sandbox, folder=folder) as resources:
        chains = _chains(evidence, resources)
        _work(machine, folder, chains, sealed_episodes(evidence), jobs or study.manifest.schedule.concurrency)
    counts = sum((chain.counts for chain in chains), Counter[str]())
    differences = tuple(found for chain in chains for found in chain.differences)
    if not counts["calls"] and not differences:
        raise InputError(f"Run {evidence.run.id} has no call that ran to its end, so none can be replayed.")
    return Replayed(
        **counts,
        ok=not differences,
        run=evidence.run.id,
        bundle=evidence.bundle_digest,
        scripted=any(map(study.is_scripted, study.actors)),
        differences=differences,
        not_replayable=(*private, *(found for chain in chains for found in chain.not_replayable)),
        stand_ins=tuple(stand_ins),
        unrepeated=tuple(sorted({path for chain in chains for path in chain.unrepeated})),
    )


def _chains(evidence: Evidence, resources: CallResources) -> list[ChainReplay]:
    """A replay of each chain that had no private input."""
    study = resources.study
    if any(map(study.provider, study.actors)):
        resources.gateway.start()
    return [
        ChainReplay(resources, chain, evidence.journal(chain).events, masking_of(evidence, chain.arm))
        for chain in study.chains
        if not study.is_private(chain)
    ]


def _work(
    machine: Machine,
    folder: RunFolder,
    chains: Sequence[ChainReplay],
    claims: dict[str, EpisodeResult],
    jobs: int,
) -> None:
    stop = threading.Event()
    with ThreadPoolExecutor(jobs) as pool:
        futures = [pool.submit(chain.run, claims, stop, machine.say) for chain in chains]
        try:
            # With a short timeout, for the reason that `in_threads` gives.
            running = set(futures)
            while running:
                done, running = wait(running, 0.2, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            stop.set()
            # A replay's calls cost nothing, so after a failure or Ctrl-C none is waited for.
            while wait(futures, timeout=0.2).not_done:
                machine.engine.remove_labelled(folder.labels)
