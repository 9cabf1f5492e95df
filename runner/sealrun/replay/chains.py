"""Follows one recorded chain, making each of its calls and checks again."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from sealrun.actors.registry import traffic_rules
from sealrun.base.records import WITHHELD
from sealrun.errors import NotReadyError
from sealrun.evidence.journals.entries import Call, CheckReceipt, Event, Intent, Receipt, Retry
from sealrun.gateway.routes import Recorded
from sealrun.replay.comparison import Comparison, exit_of
from sealrun.replay.document import Difference, NotReplayable
from sealrun.replay.downloads import lacks_downloads, recorded_fetches, unrecorded
from sealrun.replay.tapes import lay_out
from sealrun.scoring.calls.finished_call import FinishedCall
from sealrun.scoring.chain import ChainState
from sealrun.scoring.document import EpisodeResult
from sealrun.scoring.episode import CheckRun
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.tasks.task import Task
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.checks.runner import run_check
from sealrun.supervisor.held.checks import can_run
from sealrun.supervisor.held.containers import continues
from sealrun.wire.redaction.exchanges import Masking

_RESULT_FIELDS = ("status", "cause", "checks", "measures")
_NO_CONTAINER = "it needs the container of a call that was not replayed"


def obstacle(call: FinishedCall) -> str | None:
    """Why no replay could be expected to end as this call did."""
    receipt, status = call.receipt, call.receipt.process.status
    if call.output.reconstructed:
        return "its container died, and its response was reconstructed"
    if call.bad_ending and call.bad_ending.cause == "engine":
        return call.bad_ending.detail
    if status is None:
        return "it was interrupted"
    if any(exchange.withheld for exchange, _ in call.traffic.forwarded):
        return "it ended while the gateway was waiting to retry"
    if receipt.gateway_stall_seconds and call.bad_ending and call.bad_ending.cause == "interrupted":
        return call.bad_ending.detail
    if lacks_downloads(receipt):
        return "something that it downloaded is withheld"
    if any(each.is_cut_short for _, each in receipt.proxies()) or not all(
        each.process.status for each in receipt.services.values()
    ):
        return "its proxy, or one of its services, died during it"
    return "the gateway died during it" if receipt.gateway == "died" else None


class ChainReplay:
    """Replays one chain, and collects its differences.

    Each call starts from what the replayed call before it left. After a difference, or a call that cannot be
    replayed, it starts from the record.
    """

    def __init__(
        self, resources: CallResources, chain: Chain, events: Sequence[Event], masking: Masking | None = None
    ) -> None:
        self._rules, self._masking = traffic_rules(resources.study.actors[chain.arm].cli), masking
        self._resources = replace(
            resources, upstream=self._recorded_provider, recorded=recorded_fetches(resources.study, events)
        )
        self._chain, self._events = chain, events
        self._record = ChainState(resources.study, chain, events)
        self.calls = {call.call.id: call for episode in self._record.episodes for call in episode.calls}
        self.counts: Counter[str] = Counter()
        self.differences: list[Difference] = []
        self.not_replayable: list[NotReplayable] = []
        self.unrepeated: set[str] = set()
        self._go_on_from(0)

    def run(
        self, claims: Mapping[str, EpisodeResult], stop: threading.Event, say: Callable[[str], None]
    ) -> None:
        """`claims` are the sealed results, if there are any."""
        for position, event in enumerate(self._events):
            if stop.is_set():
                return
            if isinstance(event, Retry):
                self._state.apply(event)
            elif isinstance(event, Receipt | CheckReceipt) and not self._repeat(position, event):
                self._go_on_from(position + 1)
        if intent := self._record.open:
            self.not_replayable.append(NotReplayable(call=intent.call.id, reason="it has no receipt"))
        for recorded, live in zip(self._record.episodes, self._state.episodes, strict=True):
            # A chain that a look skipped has nothing to replay. `verify` checks that it was rightly skipped.
            claim = claims.get(recorded.id) if self._events else None
            self._compare_results(claim or recorded.result(), live.result())
        self._caller.leave()
        say(f"{self._chain.id} {'differs' if self.differences else 'agrees'}")

    def _recorded_provider(self, chain: Chain, call: Call) -> Recorded | None:
        study, folder = self._resources.study, self._resources.folder.chain(chain.id) / "tape"
        if study.provider(chain.arm) is None:
            return None
        return lay_out(study.objects, self.calls[call.id], folder, self._rules, self._masking)

    def _go_on_from(self, position: int) -> None:
        self._state = ChainState(self._resources.study, self._chain, self._events[:position])
        self._caller = CallRunner(self._resources, self._chain, self._state.derived, self._state.apply)

    def _repeat(self, position: int, receipt: Receipt | CheckReceipt) -> bool:
        """True if the chain can go on from what it left this time."""
        step, episode, known = self._state.next_step, self._state.episode, len(self.differences)
        intent = self._events[position - 1]
        if isinstance(receipt, CheckReceipt):
            if isinstance(step, CheckRun) and (step.call, step.check.id) == (receipt.call, receipt.check):
                return self._check(step, receipt)
        elif isinstance(step, Call) and isinstance(intent, Intent) and step.id == receipt.call:
            if reason := obstacle(self.calls[step.id]) or self._lacking(episode.task, step):
                self.not_replayable.append(NotReplayable(call=step.id, reason=reason))
                return False
            if step.prompt == intent.call.prompt:
                self._caller.make(step, intent.allowance)
                recorded, live = self.calls[step.id], episode.calls[-1]
                self._compare(recorded, live)
                return len(self.differences) == known and recorded.bad_ending == live.bad_ending
        detail = "the replayed chain does not lead to this step"
        self.differences.append(Difference(call=receipt.call, kind="result", detail=detail))
        return False

    def _lacking(self, task: Task, call: Call) -> str | None:
        if not continues(task, call):
            return "it goes on from a HOME that is withheld" if call.home == WITHHELD else None
        return None if self._caller.held.has_run(call.episode, call.number - 1) else _NO_CONTAINER

    def _compare(self, recorded: FinishedCall, live: FinishedCall) -> None:
        if (reason := obstacle(live)) and not live.receipt.process.out_of_memory:
            raise NotReadyError(f"Call {live.call.id} could not be replayed here: {reason}. Try again.")
        study = self._resources.study
        services = study.environment(study.task_of(self._chain, live.call.episode)).services or {}
        comparison = Comparison(self._state.derived, recorded, live, self._rules, self._masking, services)
        self.unrepeated.update(comparison.unrepeated)
        self.differences += comparison.differences
        self.counts.update(calls=1, exchanges=comparison.served)
        if recorded.receipt.workspace:
            self.counts.update(
                snapshots=1,
                identical_snapshots=int(comparison.is_identical),
                equivalent_snapshots=int(comparison.is_equivalent),
            )

    def _check(self, step: CheckRun, recorded: CheckReceipt) -> bool:
        reasons = {
            "has private files": step.workspace == WITHHELD,
            "downloaded something that is withheld": lacks_downloads(recorded),
            "runs in the container of a call that was not replayed": (
                step.check.is_in_container and not can_run(self._caller, step)
            ),
        }
        if why := next((text for text, holds in reasons.items() if holds), None):
            reason = f"its check {recorded.check} {why}"
            self.not_replayable.append(NotReplayable(call=recorded.call, reason=reason))
            if step.task.steps:
                # A further step would not meet what this check left.
                self._caller.held.release()
            self._state.apply(recorded.model_copy(update={"workspace": step.workspace}))
            return True
        if recorded.process.status is None and not recorded.process.out_of_memory:
            reason = f"its check {recorded.check} was interrupted"
            self.not_replayable.append(NotReplayable(call=recorded.call, reason=reason))
            return False
        live = run_check(self._caller, step)
        process = live.process
        if process.status is None and not process.out_of_memory:
            reason = process.engine_error or "it was interrupted"
            raise NotReadyError(f"Check {step.check.id} could not be replayed here: {reason}. Try again.")
        self.counts.update(checks=1)
        old, new = exit_of(recorded.process), exit_of(process)
        if old != new:
            detail = f"check {recorded.check} ended with {old}, and now ends with {new}"
            self.differences.append(Difference(call=recorded.call, kind="check", detail=detail))
        if asked := unrecorded(live):
            detail = f"check {recorded.check} differs: {asked}"
            self.differences.append(Difference(call=recorded.call, kind="check", detail=detail))
        return old == new and not asked

    def _compare_results(self, recorded: EpisodeResult, live: EpisodeResult) -> None:
        call = recorded.calls[-1].id if recorded.calls else None
        for field in _RESULT_FIELDS:
            old, new = getattr(recorded, field), getattr(live, field)
            # A later version may derive measures that an old bundle did not seal.
            if field == "measures":
                new = {name: new.get(name) for name in old}
            if old != new:
                detail = f"episode {recorded.id} has {field} {old} in the record, and {new} in the replay"
                self.differences.append(Difference(call=call, kind="result", detail=detail))
