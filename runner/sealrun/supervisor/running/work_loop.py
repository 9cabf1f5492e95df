"""One process at work on a run: it sets up what calls need, and takes chains as far as they go."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sealrun.base.bundled import this_build
from sealrun.base.records import now
from sealrun.errors import NotReadyError
from sealrun.evidence import keys
from sealrun.evidence.images import carried_images
from sealrun.evidence.journals.entries import Started
from sealrun.evidence.journals.start import Start
from sealrun.evidence.run_evidence import Evidence
from sealrun.gateway.client import Gateway
from sealrun.runtime.platform import NO_LIMITS
from sealrun.runtime.sandbox import Sandbox
from sealrun.scoring.document import EpisodeResult
from sealrun.supervisor.calls.context import Bench, Context
from sealrun.supervisor.calls.providers import upstreams
from sealrun.supervisor.calls.resources import obtain_tools
from sealrun.supervisor.calls.scratch import RunFolder
from sealrun.supervisor.freezing.canary import require_working_tools
from sealrun.supervisor.freezing.images import carry_images, emulated, require_images
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.running.chain_status import Standing
from sealrun.supervisor.running.chains import ChainRunner
from sealrun.supervisor.running.signals import in_threads
from sealrun.supervisor.running.throttle import Throttle


@contextmanager
def open_bench(machine: Machine, evidence: Evidence, may_start: bool) -> Iterator[Bench]:
    study, folder = evidence.study, RunFolder(machine.scratch, evidence.run.id, evidence.run_digest)
    routes = upstreams(study) if may_start else {}
    if may_start:
        require_images(machine, study, carried_images(evidence))
        require_working_tools(machine, study)
    tools = obtain_tools(machine, study) if may_start else {}
    throttle = Throttle(machine.say)
    with Gateway(folder.gateway_log, throttle.note) as gateway:
        if routes:
            gateway.start()
        sandbox = Sandbox(machine.engine, machine.settings, study.freeze.image)
        if may_start and not sandbox.require_ready().limits_memory:
            machine.say(f"warning: {NO_LIMITS}")
        yield Bench(
            study=study,
            host=machine.scratch.host,
            folder=folder,
            sandbox=sandbox,
            gateway=gateway,
            batch=evidence.objects.batch,
            upstream=lambda chain, call: routes.get(chain.arm),
            tools=tools,
            throttle=throttle,
        )


def sign_in(machine: Machine, evidence: Evidence, part: str | None, with_images: bool = False) -> Start:
    images = carry_images(machine, evidence) if with_images else {}
    started = Started(at=now(), sealrun=this_build(), host=machine.scratch.host, images=images, part=part)
    return Start(evidence, started.model_copy(update={"emulated": emulated(machine, evidence.study)}))


def work_through(
    context: Context,
    unfinished: list[Standing],
    jobs: int,
    standings: dict[str, Standing],
    finished: Callable[[EpisodeResult], None],
    passes: tuple[type[Exception], ...] = (),
) -> None:
    """Keeps `standings` up to date. A fault of the machine pulls the brake, unless it `passes`."""
    brake, ledger, evidence = context.brake, context.ledger, context.evidence

    def work(standing: Standing) -> None:
        try:
            if not brake.reason and len(evidence.backend.keys(keys.seals(evidence.run.id))) > len(
                evidence.seals
            ):
                brake.pull("another machine has sealed the run")
            if (standing.open or not brake.reason) and ledger.admit(standing.chain.id):
                runner = ChainRunner(context, standing.chain, finished)
                try:
                    runner.run()
                finally:
                    standings[standing.chain.id] = Standing.of(runner.state)
        except passes:
            raise
        except (NotReadyError, OSError) as error:
            brake.pull(str(error))
        except BaseException:
            brake.pull("sealrun failed")
            raise
        finally:
            ledger.leave(standing.chain.id)

    # Open calls come first, then the rest of their blocks: later ones may have to wait for those to end.
    order = sorted(unfinished, key=lambda s: (s.open is None, not ledger.has_begun(s.chain.id)))
    in_threads(work, order, jobs)
