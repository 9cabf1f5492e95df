"""One replay of a run. It writes only to its own scratch folder, reads no key and asks no provider."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext

from sealrun.actors.registry import traffic_rules
from sealrun.errors import InputError
from sealrun.evidence.journals.entries import Call
from sealrun.evidence.run_evidence import Evidence
from sealrun.gateway.client import Gateway
from sealrun.gateway.routes import Recorded
from sealrun.replay.chains import ChainReplay
from sealrun.replay.document import NotReplayable, Replayed, StandIn
from sealrun.replay.images import StandInSandbox, obtain_images
from sealrun.replay.tapes import lay_out, masking_of
from sealrun.replay.trust import require_trust_to_execute
from sealrun.scoring.document import EpisodeResult
from sealrun.scoring.results import sealed_episodes
from sealrun.store.objects.loose import LooseObjects
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.resources import discard, obtain_tools
from sealrun.supervisor.calls.scratch import RunFolder, replay_folder
from sealrun.supervisor.machine import Machine


def replay(machine: Machine, evidence: Evidence, jobs: int | None = None, trust: bool = False) -> Replayed:
    study = evidence.study
    reason = "it was given private inputs, which are withheld"
    private = [
        NotReplayable(call=chain.id, reason=reason) for chain in study.chains if study.is_private(chain)
    ]
    if len(private) == len(study.chains):
        raise InputError(f"No chain of run {evidence.run.id} can be replayed: each was given private inputs.")
    require_trust_to_execute(machine, evidence, trust, "Replaying it")
    folder = replay_folder(machine.scratch, evidence.run.id, evidence.run_digest)
    with _emptied(machine, evidence.study, folder), Gateway(folder.gateway_log) as gateway:
        stand_ins = obtain_images(machine, evidence)
        chains = _chains(machine, evidence, folder, gateway, stand_ins)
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
        scripted=any(map(evidence.study.is_scripted, evidence.study.actors)),
        differences=differences,
        not_replayable=(*private, *(found for chain in chains for found in chain.not_replayable)),
        stand_ins=tuple(stand_ins),
    )


@contextmanager
def _emptied(machine: Machine, study: FrozenStudy, folder: RunFolder) -> Iterator[None]:
    """Before as well as after, for what a replay that was killed has left."""
    with folder.held():
        try:
            machine.engine.remove_labelled(folder.labels)
            for child in folder.root.iterdir():
                remove_folder(child)
            yield
        finally:
            machine.engine.remove_labelled(folder.labels)
            discard(machine, study, folder)


def _chains(
    machine: Machine, evidence: Evidence, folder: RunFolder, gateway: Gateway, stand_ins: Sequence[StandIn]
) -> list[ChainReplay]:
    objects = LooseObjects(folder.root / "objects", evidence.objects)
    study = FrozenStudy(evidence.study.digest, objects, withheld=evidence.study.withheld)

    def upstream(chain: Chain, call: Call) -> Recorded | None:
        if study.provider(chain.arm) is None:
            return None
        return lay_out(
            objects,
            chains[chain.id].calls[call.id],
            folder.chain(chain.id) / "tape",
            traffic_rules(study.actors[chain.arm].cli),
            masking_of(evidence, chain.arm),
        )

    if any(map(study.provider, study.actors)):
        gateway.start()
    resources = CallResources(
        study=study,
        host=machine.scratch.host,
        folder=folder,
        sandbox=StandInSandbox(machine, study.freeze.image, stand_ins),
        gateway=gateway,
        batch=lambda: nullcontext(objects),
        upstream=upstream,
        tools=obtain_tools(machine, study),
    )
    chains = {
        chain.id: ChainReplay(
            resources, chain, evidence.journal(chain).events, masking_of(evidence, chain.arm)
        )
        for chain in study.chains
        if not study.is_private(chain)
    }
    return list(chains.values())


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
            # In short spells, for the reason that `in_threads` gives.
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
