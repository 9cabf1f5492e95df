"""Takes one chain as far as it goes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sealrun.base.records import now
from sealrun.errors import SealrunError
from sealrun.evidence.journals.entries import Call, Event, Receipt
from sealrun.scoring.chain import ChainState
from sealrun.scoring.document import EpisodeResult
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.context import RunContext
from sealrun.supervisor.checks.runner import run_check, stand_by_for_check


class ChainRunner:
    """Runs one chain's calls and checks in order, until it ends or the run pauses."""

    def __init__(self, context: RunContext, chain: Chain, finished: Callable[[EpisodeResult], None]) -> None:
        self._context, self._chain, self._finished = context, chain, finished
        self._journal = context.evidence.journal(chain)
        self.state = ChainState(context.evidence.study, chain, self._journal.events)
        self._inherited = self.state.open
        self._is_in_step = self.state.open is not None
        self._caller = CallRunner(context.resources, chain, self.state.derived, self._record)

    def stand_by(self, chains: int) -> None:
        """Get the next call ready, before the chain's turn. `chains` may have a workspace at once."""
        if isinstance(step := self.state.next_step, Call) and not self.state.open:
            self._caller.stand_by(step, chains)

    def run(self) -> None:
        context, state = self._context, self.state
        self._is_in_step = True
        while (step := state.next_step) is not None:
            if state.open:
                self._caller.recover(state.open, context.start, context.may_start)
            elif not isinstance(step, Call):
                run_check(self._caller, step)
            elif not self._make(step):
                break
        self._is_in_step = False
        if self._caller.is_in_the_way():
            self._caller.leave(state.next_step)

    def finish(self) -> None:
        """Remove the containers and folders that are done with. The next chain need not wait for that.

        After an error the folders stay, since they may hold a call that has no receipt.
        """
        self._caller.containers.finish()
        if not self._is_in_step:
            self._caller.leave(self.state.next_step)

    def _make(self, call: Call) -> bool:
        pause_policy, not_before = self._context.pause_policy, self.state.episode.not_before
        if not_before:
            pause_policy.sleep((not_before - now()).total_seconds())
        with self._context.resources.throttle.slot(lambda: pause_policy.reason):
            limits = self.state.study.manifest.limits_of(self.state.episode.task, call.number)
            allowance = None if pause_policy.reason else self._context.ledger.allow(self._chain.id, limits)
            # Asked again, since waiting for an allowance can take as long as another call.
            if allowance is None or pause_policy.reason:
                return False
            self._caller.make(call, allowance, partial(self._during, call))
        return True

    def _during(self, call: Call) -> None:
        # Nothing here may keep the call from its receipt. The step that needs it meets the fault again.
        with suppress(SealrunError, OSError):
            self._caller.containers.tidy()
            stand_by_for_check(self._caller, call)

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
