"""One process at work on a run: it sets up what calls need, and takes chains as far as they go."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sealrun.base.bundled import this_build
from sealrun.base.records import now
from sealrun.errors import NotReadyError, SealrunError
from sealrun.evidence import keys
from sealrun.evidence.images import carried_images
from sealrun.evidence.journals.entries import Call, Started
from sealrun.evidence.journals.start import Start
from sealrun.evidence.run_evidence import Evidence
from sealrun.gateway.client import Gateway
from sealrun.runtime.platform import NO_LIMITS
from sealrun.runtime.sandbox import Sandbox
from sealrun.runtime.standby import remove_abandoned
from sealrun.scoring.document import EpisodeResult
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.calls.context import CallResources, RunContext
from sealrun.supervisor.calls.providers import other_upstreams, upstreams
from sealrun.supervisor.calls.resources import obtain_tools
from sealrun.supervisor.calls.scratch import RunFolder
from sealrun.supervisor.freezing.canary import require_working_tools
from sealrun.supervisor.freezing.images import carry_images, emulated, require_images
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.reuse.takeover import Takeover
from sealrun.supervisor.running.chain_runner import ChainRunner
from sealrun.supervisor.running.chain_status import ChainStatus
from sealrun.supervisor.running.signals import in_threads
from sealrun.supervisor.running.throttle import Throttle
from sealrun.supervisor.running.turns import Turns


@contextmanager
def open_resources(machine: Machine, evidence: Evidence, may_start: bool) -> Iterator[CallResources]:
    """Set up the sandbox and the gateway for a run.

    With `may_start`, the keys, images and CLIs are obtained and tried first. Without it, calls can only be
    collected.
    """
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
        remove_abandoned(machine.engine, folder.labels)
        yield CallResources(
            study=study,
            host=machine.scratch.host,
            folder=folder,
            sandbox=sandbox,
            gateway=gateway,
            batch=evidence.objects.batch,
            upstream=lambda chain, call: routes.get(chain.arm),
            tools=tools,
            throttle=throttle,
            other_upstreams=other_upstreams(study) if may_start else {},
        )


def record_start(machine: Machine, evidence: Evidence, part: str | None, with_images: bool = False) -> Start:
    """Begin a journal for this process's work on the run, and store the images if `with_images`."""
    images = carry_images(machine, evidence) if with_images else {}
    started = Started(at=now(), sealrun=this_build(), host=machine.scratch.host, images=images, part=part)
    return Start(evidence, started.model_copy(update={"emulated": emulated(machine, evidence.study)}))


def run_chains(
    context: RunContext,
    unfinished: list[ChainStatus],
    jobs: int,
    statuses: dict[str, ChainStatus],
    finished: Callable[[EpisodeResult], None],
    propagate: tuple[type[Exception], ...] = (),
    ahead: int = 0,
) -> None:
    """Run the unfinished chains, `jobs` at a time, and keep `statuses` up to date.

    The next `ahead` chains get their workspace and their container ready while they wait for their turn.
    An engine or disk error pauses the run. Exceptions in `propagate` are raised instead.
    """
    pause_policy, ledger, evidence = context.pause_policy, context.ledger, context.evidence
    seals, takeover, turns = keys.seals(evidence.run.id), Takeover(evidence), Turns(jobs)

    def reuse(chain: Chain) -> None:
        takeover.copy(chain)
        statuses[chain.id] = ChainStatus.read(evidence, chain)
        for episode in statuses[chain.id].episodes:
            finished(episode)

    def get_ready(status: ChainStatus) -> ChainRunner | None:
        is_call_due = isinstance(status.next_step, Call) and not status.open
        if not is_call_due or pause_policy.reason or evidence.is_reused(status.chain):
            return None
        runner = ChainRunner(context, status.chain, finished)
        runner.stand_by(jobs + ahead)
        return runner

    @contextmanager
    def pausing_on_errors() -> Iterator[None]:
        try:
            yield
        except propagate:
            raise
        except (NotReadyError, OSError) as error:
            pause_policy.pause(str(error))
        except BaseException:
            pause_policy.pause("sealrun failed")
            raise

    def work(number: int, status: ChainStatus) -> None:
        runner = None
        try:
            with pausing_on_errors():
                if not turns.is_due(number):
                    # Whatever is wrong, the chain meets it again in its turn.
                    with suppress(SealrunError, OSError):
                        runner = get_ready(status)
                turns.wait(number)
                if not pause_policy.reason and len(evidence.backend.keys(seals)) > len(evidence.seals):
                    pause_policy.pause("another machine has sealed the run")
                if evidence.is_reused(status.chain):
                    if not pause_policy.reason:
                        reuse(status.chain)
                elif (status.open or not pause_policy.reason) and ledger.admit(status.chain.id):
                    runner = runner or ChainRunner(context, status.chain, finished)
                    try:
                        runner.run()
                    finally:
                        statuses[status.chain.id] = ChainStatus.of(runner.state)
        finally:
            ledger.leave(status.chain.id)
            turns.pass_on()
            if runner:
                with pausing_on_errors():
                    runner.finish()

    # Open calls come first, then the rest of their blocks: later ones may have to wait for those to end.
    order = sorted(unfinished, key=lambda s: (s.open is None, not ledger.has_begun(s.chain.id)))
    in_threads(lambda numbered: work(*numbered), enumerate(order), jobs + ahead)
