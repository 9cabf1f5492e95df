"""A supervisor's whole life: freeze, claim the run, work through its chains, seal."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple, Protocol

from sealrun.bundled import this_build
from sealrun.errors import InputError, NotReadyError
from sealrun.evidence import keys
from sealrun.evidence.entries import Paused, Started
from sealrun.evidence.journal import Journal
from sealrun.evidence.reading import Evidence
from sealrun.gateway.client import Gateway
from sealrun.records import now
from sealrun.runtime.base_image import require_image
from sealrun.runtime.sandbox import Sandbox
from sealrun.runtime.tools import tool_folder
from sealrun.scoring.document import EpisodeResult, Results
from sealrun.scoring.results import results
from sealrun.study.loading import Study
from sealrun.study.schedule import Chain
from sealrun.supervisor.brake import Brake
from sealrun.supervisor.chains import run_chain
from sealrun.supervisor.choosing import choose_run
from sealrun.supervisor.context import Context
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.providers import require_keys, upstreams
from sealrun.supervisor.scratch import RunFolder
from sealrun.supervisor.sealing import seal
from sealrun.supervisor.signals import braking_on_signals


class Watcher(Protocol):
    def began(self, document: Results) -> None: ...

    def finished(self, episode: EpisodeResult) -> None:
        """Called from the chains' threads."""


class Ended(NamedTuple):
    document: Results
    # Why the run is still open.
    pause: str | None


def run_study(machine: Machine, study: Study, watcher: Watcher, jobs: int | None, new: bool) -> Ended:
    require_keys(study.manifest)
    evidence = choose_run(machine, study, new)
    machine.scratch.trust(evidence.study.digest)
    return supervise(machine, evidence, watcher, jobs)


def resume_run(
    machine: Machine, evidence: Evidence, watcher: Watcher, jobs: int | None, trust: bool
) -> Ended:
    if evidence.bundle is not None:
        machine.say(f"Run {evidence.run.id} is already sealed.")
        return Ended(results(evidence), None)
    if trust:
        machine.scratch.trust(evidence.study.digest)
    if not machine.scratch.trusts(evidence.study.digest):
        raise _untrusted(evidence)
    return supervise(machine, evidence, watcher, jobs)


def supervise(machine: Machine, evidence: Evidence, watcher: Watcher, jobs: int | None) -> Ended:
    folder = RunFolder(machine.scratch, evidence.run.id, evidence.run_digest)
    with folder.held(), _context(machine, evidence, folder) as context:
        watcher.began(results(evidence))
        journal, prefix = _note_start(context)
        with braking_on_signals(context.brake, machine.say):
            _work(context, evidence.study.chains, watcher, jobs)
        document = results(evidence)
        if any(arm.pending for arm in document.arms.values()):
            reason = context.brake.reason or "some episodes are unfinished"
            journal.append(evidence.backend, prefix, Paused(at=now(), reason=reason))
            return Ended(document, reason)
        for container in machine.engine.containers(folder.labels):
            context.sandbox.remove(container)
        bundle = seal(machine.catalog, evidence, document)
        folder.remove()
    return Ended(document.model_copy(update={"state": "sealed", "bundle": bundle}), None)


@contextmanager
def _context(machine: Machine, evidence: Evidence, folder: RunFolder) -> Iterator[Context]:
    freeze, settings = evidence.study.freeze, machine.settings
    routes = upstreams(evidence.study)
    require_image(machine.engine, settings, freeze.image, machine.say)
    pins = {arm: launch.tool for arm, launch in freeze.launches.items() if launch.tool}
    folders = {pin: tool_folder(settings, pin, machine.say) for pin in set(pins.values())}
    sandbox = Sandbox(machine.engine, settings, freeze.image)
    with Gateway(folder.gateway_log) as gateway:
        tools = {arm: folders[pin] for arm, pin in pins.items()}
        yield Context(evidence, machine.scratch.host, folder, sandbox, gateway, Brake(), routes, tools)


def _note_start(context: Context) -> tuple[Journal, str]:
    evidence = context.evidence
    journal = Journal(evidence.run_digest)
    started = Started(at=now(), sealrun=this_build(), host=context.host)
    prefixes = (keys.start_journal(evidence.run.id, number) for number in count(len(evidence.starts()) + 1))
    return journal, next(prefix for prefix in prefixes if journal.claim(evidence.backend, prefix, started))


def _work(context: Context, chains: Sequence[Chain], watcher: Watcher, jobs: int | None) -> None:
    def work(chain: Chain) -> None:
        try:
            run_chain(context, chain, watcher.finished)
        except (NotReadyError, OSError) as error:
            context.brake.pull(str(error))
        except BaseException:
            context.brake.pull("sealrun failed")
            raise

    with ThreadPoolExecutor(jobs or context.evidence.study.manifest.schedule.concurrency) as pool:
        list(pool.map(work, chains))


def _untrusted(evidence: Evidence) -> InputError:
    providers = evidence.study.manifest.providers.values()
    sends = [f"send {p.key_env or 'no key'} to {p.base_url}" for p in providers if p.base_url]
    would = "; ".join([f"use the image {evidence.study.freeze.image.reference}", *sends])
    return InputError(
        f"Run {evidence.run.id} was frozen on another machine. Continuing it would {would}.\n"
        "If that is what you want, add --trust, or use `sealrun run` on your own copy of the study."
    )
