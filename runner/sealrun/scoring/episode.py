"""One episode's course: the call that it needs, then its checks, then its outcome."""

from typing import NamedTuple

from sealrun.evidence.entries import Call, CheckReceipt
from sealrun.records import Digest
from sealrun.scoring import checks
from sealrun.scoring.calls import FinishedCall
from sealrun.scoring.causes import Outcome
from sealrun.scoring.document import EpisodeResult
from sealrun.store import trees
from sealrun.store.objects import ObjectWriter
from sealrun.study.frozen import FrozenStudy
from sealrun.study.manifest import Check, Task
from sealrun.study.schedule import Chain


class CheckRun(NamedTuple):
    """A command check that is due."""

    call: str
    check: Check
    workspace: Digest


Step = Call | CheckRun


class Episode:
    def __init__(self, study: FrozenStudy, chain: Chain, task: Task, derived: ObjectWriter) -> None:
        self.id = chain.episode_id(task.id)
        self.study, self.chain, self.task, self.derived = study, chain, task, derived
        self.calls: list[FinishedCall] = []
        self.check_receipts: list[CheckReceipt] = []
        self.verdicts: dict[str, bool] = {}
        self.outcome = Outcome("pending")
        self.workspace = trees.EMPTY

    def begin(self, previous: Digest | None) -> Step:
        """`previous` is the workspace that the chain's earlier episode left, if there was one."""
        self.workspace = trees.overlay(self.derived, self.study.layers(self.chain, self.task, previous))
        return Call(
            id=f"{self.id}/1.1",
            episode=self.id,
            number=1,
            attempt=1,
            prompt=self.derived.put(self.study.prompt(self.chain.profile, self.task)),
            workspace=self.workspace,
            home=self.study.freeze.launches[self.chain.arm].home,
            conversation=None,
        )

    def after_call(self, call: FinishedCall) -> Step | None:
        self.calls.append(call)
        self.workspace = call.receipt.workspace or self.workspace
        if call.mishap:
            self.outcome = call.mishap
            return None
        return self._judge()

    def after_check(self, receipt: CheckReceipt) -> Step | None:
        self.check_receipts.append(receipt)
        check = next(check for check in self.task.checks if check.id == receipt.check)
        given = trees.overlay(self.derived, [self.calls[0].call.workspace, *self.study.hidden(check)])
        changed = checks.changed_program(self.derived, check, given, receipt.workspace)
        verdict = checks.command_holds(receipt, changed)
        if isinstance(verdict, Outcome):
            self.outcome = verdict
            return None
        self.verdicts[receipt.check] = verdict
        return self._judge()

    def _judge(self) -> Step | None:
        call = self.calls[-1]
        for check in self.task.checks:
            if check.id in self.verdicts:
                continue
            if check.run is not None:
                copy = trees.overlay(self.derived, [self.workspace, *self.study.hidden(check)])
                return CheckRun(call.call.id, check, copy)
            if check.response_contains is not None:
                self.verdicts[check.id] = checks.response_holds(self.derived, call, check.response_contains)
            else:
                self.verdicts[check.id] = checks.file_holds(self.derived, self.workspace, check)
        self.outcome = Outcome("passed" if all(self.verdicts.values()) else "failed")
        return None

    def result(self) -> EpisodeResult:
        return EpisodeResult(
            id=self.id,
            profile=self.chain.profile,
            arm=self.chain.arm,
            repetition=self.chain.repetition,
            task=self.task.id,
            status=self.outcome.status,
            cause=self.outcome.cause,
            detail=self.outcome.detail,
            checks=self.verdicts,
            measures={},
            calls=tuple(call.result() for call in self.calls),
            check_runs=tuple(map(checks.command_result, self.check_receipts)),
        )
