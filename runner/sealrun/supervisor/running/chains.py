"""Takes one chain as far as it can go, one journal entry at a time."""

from collections.abc import Callable

from sealrun.base.records import now
from sealrun.evidence.journals.entries import Call, Event, Receipt
from sealrun.scoring.chain import ChainState
from sealrun.scoring.document import EpisodeResult
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.checks import run_check
from sealrun.supervisor.calls.context import RunContext


class ChainRunner:
    """Runs one chain's calls and checks in order, until it ends or the run pauses."""

    def __init__(self, context: RunContext, chain: Chain, finished: Callable[[EpisodeResult], None]) -> None:
        self._context, self._chain, self._finished = context, chain, finished
        self._journal = context.evidence.journal(chain)
        self.state = ChainState(context.evidence.study, chain, self._journal.events)
        self._inherited = self.state.open

    def run(self) -> None:
        context, state = self._context, self.state
        caller = CallRunner(context.resources, self._chain, state.derived, self._record)
        while (step := state.next_step) is not None:
            if state.open:
                caller.recover(state.open, context.start, context.may_start)
            elif not isinstance(step, Call):
                run_check(caller, step)
            elif not self._make(caller, step):
                break
        remove_folder(context.resources.folder.chain(self._chain.id))

    def _make(self, caller: CallRunner, call: Call) -> bool:
        pause_policy, not_before = self._context.pause_policy, self.state.episode.not_before
        if not_before:
            pause_policy.sleep((not_before - now()).total_seconds())
        with self._context.resources.throttle.slot(lambda: pause_policy.reason):
            allowance = None if pause_policy.reason else self._context.ledger.allow(self._chain.id)
            # Asked again, since waiting for an allowance can take as long as another call.
            if allowance is None or pause_policy.reason:
                return False
            caller.make(call, allowance)
        return True

    def _record(self, event: Event) -> None:
        context, episode = self._context, self.state.episode
        self._journal.append(context.evidence.backend, context.evidence.prefix(self._chain), event)
        self.state.apply(event)
        if isinstance(event, Receipt):
            call = episode.calls[-1]
            adopted = self._inherited is not None and self._inherited.call.id == event.call
            crashed = adopted and call.bad_ending is not None and call.bad_ending.cause != "provider"
            context.pause_policy.observe(call, counts=not crashed and episode.not_before is None)
            context.ledger.settle(self._chain.id, call.result())
        if episode.outcome.status != "pending":
            self._finished(episode.result())
