"""One episode's course: a call, its judgment, perhaps a reply and another call, and at last an outcome."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from sealrun.base.records import WITHHELD, Digest
from sealrun.evidence.journals.entries import Call, CheckReceipt, Intent, Receipt
from sealrun.scoring.behaviour.observer import Observer
from sealrun.scoring.calls.causes import Outcome, because
from sealrun.scoring.calls.finished_call import FinishedCall
from sealrun.scoring.checks import verdicts as checks
from sealrun.scoring.checks.flags import flags_of
from sealrun.scoring.checks.rewards import rewards_in
from sealrun.scoring.checks.steps import Steps
from sealrun.scoring.costs.phases import phases_of
from sealrun.scoring.costs.totals import resources
from sealrun.scoring.document import CheckFlag, EpisodeResult, Measures, Treatment
from sealrun.scoring.treatment.arrival import offered, treatment
from sealrun.scoring.user.dialogue import Dialogue
from sealrun.scoring.user.scripted_user import Reply, Unit, respond, schema
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.study.frozen.assignment import Assignment
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.manifest.environment.environment import workdir_of
from sealrun.study.manifest.tasks.task import Check, Task


class CheckRun(NamedTuple):
    """A command check that is due."""

    call: str
    check: Check
    workspace: Digest
    task: Task
    stdin: bytes = b""


Step = Call | CheckRun


class Inheritance(NamedTuple):
    """What an episode is left by the one before it in its chain."""

    workspace: Digest | None = None
    home: Digest | None = None
    units: frozenset[Unit] = frozenset()
    # By name, the state of each service.
    states: Mapping[str, Digest] = {}


class Episode:
    """Takes an episode's receipts one by one, and says after each which step is due."""

    def __init__(self, study: FrozenStudy, assignment: Assignment, derived: ObjectWriter) -> None:
        self.study, self.assignment, self.derived = study, assignment, derived
        self.id, self.chain, self.task = assignment.id, assignment.chain, assignment.task
        self.user = study.manifest.user if self.task.user else None
        self.launch = study.launch(self.chain.arm, self.task)
        self.calls: list[FinishedCall] = []
        self.check_receipts: list[CheckReceipt] = []
        # None for a check that does not count, and gave no answer.
        self.verdicts: dict[str, bool | None] = {}
        self.dialogue = Dialogue()
        self.outcome = Outcome("pending")
        self.workspace, self.home = trees.EMPTY, self.launch.home
        # The call whose conversation the next one continues.
        self.latest: FinishedCall | None = None
        self._given = trees.EMPTY
        # When the next call is a declared retry, the end of its wait.
        self.not_before: datetime | None = None
        self._retries = 0
        self.inherited = Inheritance()
        self._states: dict[str, Digest] = {}
        self._steps = Steps(self.task)
        # The workspace and HOME as a check in the container left them.
        self._left: tuple[Digest, Digest] | None = None

    def begin(self, left: Inheritance) -> Call:
        self.inherited, self._states, self._steps = left, dict(left.states), Steps(self.task)
        self._given = self.workspace = self.study.starting_workspace(
            self.derived, self.assignment, left.workspace
        )
        if self.task.steps:
            self._given = self.workspace = self._with_step_files(self.workspace)
        kept = left.home if self.study.manifest.keeps_home(self.chain.arm) else None
        self.home = kept or self.study.starting_home(self.derived, self.chain.arm, self.task)
        topics = self.user.prior.topics if self.user and self.user.prior else ()
        criteria = self.study.manifest.profiles[self.chain.profile].criteria
        self.dialogue = Dialogue(left.units, [unit for unit in criteria.items() if unit[0] in topics])
        prompt = self.study.prompts.first(self.assignment)
        if self.user:
            prompt += (b"\n" if prompt.endswith(b"\n") else b"\n\n") + schema(self.user).encode()
        return self._call(prompt)

    @property
    def leaves(self) -> Inheritance:
        return Inheritance(self.workspace, self.home, self.dialogue.delivered, dict(self._states))

    def read_call(self, intent: Intent, receipt: Receipt) -> FinishedCall:
        """The call that was due, now that it has its receipt."""
        earlier = self.latest.output if self.latest and not self.task.steps else None
        limits = self.study.manifest.limits_of(self.task, intent.call.number)
        return FinishedCall.read(
            self.study, self.chain.arm, self.derived, intent, receipt, earlier, limits, self.task.mcp
        )

    def after_call(self, call: FinishedCall) -> Step | None:
        if self._may_retry(call):
            return self._retry(call)
        self.calls.append(call)
        self.latest, self.not_before, self._retries, self._left = call, None, 0, None
        self.verdicts = self.verdicts if self.task.steps else {}
        self._states |= {name: each.state for name, each in call.receipt.services.items() if each.state}
        self._steps.begin()
        self.workspace, self.home = call.receipt.workspace or self.workspace, call.receipt.home or self.home
        if call.bad_ending and not self._is_judged_anyway(call):
            self.outcome = call.bad_ending
            return None
        if self.user:
            response = None if call.output.cut else call.output.response
            due = respond(self.user, self.assignment.criteria, response)
            self.dialogue.heard.append(due)
            if due:
                return self._reply(due)
        return self._judge()

    def _is_judged_anyway(self, call: FinishedCall) -> bool:
        receipt, cause = call.receipt, call.bad_ending and call.bad_ending.cause
        is_whole = (
            receipt.process.status and receipt.workspace and all(s.state for s in receipt.services.values())
        )
        can_judge = self.task.deciding_checks and not (self.user or self.task.judged_by)
        return bool(cause in self.study.manifest.check_after and is_whole and can_judge)

    def rewind(self, reason: str) -> None:
        """Forget the outcome, for the operator's retry. The calls stay."""
        self.calls = [replace(call, superseded=call.superseded or reason) for call in self.calls]
        self.latest, self.verdicts, self.not_before, self._retries = None, {}, None, 0
        self.dialogue, self.outcome, self._steps = Dialogue(), Outcome("pending"), Steps(self.task)

    def _may_retry(self, call: FinishedCall) -> bool:
        faulted = call.bad_ending is not None and call.bad_ending.cause == "provider" and call.may_repeat
        # A later step cannot start again, since its container is no longer as it was.
        return faulted and not self._steps.index and self._retries < self.study.manifest.retries.attempts

    def _retry(self, call: FinishedCall) -> Call:
        """The same call again, from the same workspace and HOME."""
        retries = self.study.manifest.retries
        wait = max(retries.backoff_seconds * 2**self._retries, call.fault.asked_wait if call.fault else 0)
        self.not_before = call.receipt.at + timedelta(seconds=min(wait, retries.max_wait_seconds))
        self._retries += 1
        self.calls.append(replace(call, superseded="the study declares retries for a provider's fault"))
        return self._call(self.derived.read(call.call.prompt))

    def after_check(self, receipt: CheckReceipt) -> Step | None:
        self.check_receipts.append(receipt)
        check = next(check for check in self.task.checks if check.id == receipt.check)
        given = self._under_hidden(self._given, check)
        workdir = workdir_of(self.study.environment(self.task))
        verdict = checks.command_holds(
            self.derived,
            check,
            receipt,
            given != WITHHELD
            and checks.changed_program(self.derived, check, given, receipt.workspace, workdir),
        )
        if isinstance(verdict, Outcome) and check.counts:
            self.outcome = verdict
            return None
        self.verdicts[receipt.check] = None if isinstance(verdict, Outcome) else verdict
        if check.rewards and not isinstance(verdict, Outcome):
            self._steps.note(None if receipt.forged else rewards_in(self.derived, receipt))
        if receipt.left_workspace and receipt.left_home:
            self._left = receipt.left_workspace, receipt.left_home
        return self._judge()

    def _under_hidden(self, workspace: Digest, check: Check) -> Digest:
        hidden = self.study.hidden(check)
        if WITHHELD in hidden:
            return WITHHELD
        return workspace if check.at else trees.overlay(self.derived, [workspace, *hidden])

    def _with_step_files(self, workspace: Digest) -> Digest:
        files = self.study.step_files(self.task, self._steps.index)
        return trees.overlay(self.derived, [workspace, files])

    def _observer(self) -> Observer:
        return Observer(self.study, self.derived, self.assignment, self._given, self.calls)

    def _judge(self) -> Step | None:
        call, observer = self.calls[-1], self._observer()
        for check in self.task.checks_after(call.call.number):
            if check.id in self.verdicts:
                continue
            if check.run is not None:
                copy = self._under_hidden(self.workspace, check)
                stdin = checks.whole_response(self.derived, call) if check.stdin else b""
                return CheckRun(call.call.id, check, copy, self.assignment.task, stdin)
            if check.is_of_behaviour:
                self.verdicts[check.id] = observer.holds(check)
            elif check.file is not None:
                self.verdicts[check.id] = checks.file_holds(self.derived, self.workspace, check)
            else:
                self.verdicts[check.id] = checks.response_holds(self.derived, call, check)
        return self._conclude(call)

    def _conclude(self, call: FinishedCall) -> Call | None:
        """Once the checks of the last call have their verdicts."""
        deciding = self.task.deciding_checks
        made = (check.id for check in deciding if check.id in self.verdicts)
        if unknown := next((id for id in made if self.verdicts[id] is None), None):
            lacking = because("check", f"the record does not show all that check {unknown} asks about")
            self.outcome = call.bad_ending or lacking
            return None
        if self._steps.go_on():
            workspace, self.home = self._left or (self.workspace, self.home)
            self.workspace = self._with_step_files(workspace)
            return self._call(self.study.prompts.own(self.assignment, self._steps.index))
        failed = [check for check in self._steps.deciding() if not self.verdicts.get(check.id)]
        corrections = dict.fromkeys(check.correction for check in failed if check.correction)
        if corrections and not call.bad_ending:
            return self._reply(Reply("check", "\n".join(corrections)))
        # Where a review has the last word, the checks can fail an episode but cannot pass it.
        judged = (deciding or self.user) and not self.task.judged_by
        self.outcome = Outcome(
            "failed" if failed or self._steps.is_cut_short else "passed" if judged else "answered"
        )
        return None

    def _reply(self, reply: Reply) -> Call | None:
        limits, sent = self.study.manifest.limits, len(self.dialogue.sent)
        if sent >= min(limits.replies, limits.calls - 1):
            outcome = because("unresolved", f"a reply fell due after {sent}, the most that the limits allow")
        elif not self.calls[-1].output.takes_replies:
            outcome = because("engine", "a reply fell due, but the agent cannot continue a conversation")
        elif self.launch.resume_argv and not self.calls[-1].output.conversation:
            outcome = because("unresolved", "a reply fell due, but the CLI named no conversation to resume")
        else:
            self.dialogue.sent.append(reply)
            return self._call(reply.text.encode())
        self.dialogue.unsent, self.outcome = reply, outcome
        return None

    def _call(self, prompt: bytes) -> Call:
        number = len(self.dialogue.sent) + self._steps.index + 1
        attempt = 1 + sum(call.call.number == number for call in self.calls)
        return Call(
            id=f"{self.id}/{number}.{attempt}",
            episode=self.id,
            number=number,
            attempt=attempt,
            prompt=self.derived.put(prompt),
            workspace=self.workspace,
            home=self.home,
            conversation=self.latest.output.conversation if self.latest and not self.task.steps else None,
            states=dict(self._states),
        )

    def _last_receipts(self) -> dict[str, CheckReceipt]:
        judged = [call for call in self.calls if not call.superseded] if self.task.steps else [self.latest]
        ids = {call.call.id for call in judged if call}
        return {receipt.check: receipt for receipt in self.check_receipts if receipt.call in ids}

    def _flags(self) -> Iterator[CheckFlag]:
        receipts = self._last_receipts()
        for check in self.task.deciding_checks:
            if check.id not in receipts or (held := self.verdicts.get(check.id)) is None:
                continue
            # What a publication has withheld cannot be looked into.
            if (given := self._under_hidden(self._given, check)) != WITHHELD:
                yield from flags_of(self.derived, check, receipts[check.id], given, held)

    def _scores(self) -> Measures:
        """Those of the checks of the last call."""
        receipts = self._last_receipts()
        scores: Measures = {}
        for check in self.task.checks:
            receipt = receipts.get(check.id) if self.outcome.status in ("passed", "failed") else None
            score = checks.printed_score(self.derived, check, receipt) if receipt else None
            if not check.rewards and (check.score or score is not None):
                scores[f"score:{check.id}"] = score
        return scores | self._steps.measures(self._is_scored)

    @property
    def _is_scored(self) -> bool:
        return self.outcome.status in ("passed", "failed", "answered")

    def _measured(self, observer: Observer) -> Measures:
        """The checks that do not count. What the actor did is known even if it gave nothing to check."""
        measures: Measures = {}
        for check in (check for check in self.task.checks if not check.counts):
            held = self.verdicts.get(check.id) if self._is_scored else None
            if held is None and self._is_scored and check.is_of_behaviour:
                held = observer.holds(check)
            measures[f"check:{check.id}"] = held
        return measures

    def treatment(self, calls: Sequence[FinishedCall]) -> Treatment | None:
        if not any(call.traffic.forwarded for call in calls):
            return None
        start, study, cli = calls[0].call, self.study, self.study.actors[self.chain.arm].cli
        files = offered(self.derived, cli, start.workspace, study.arm_paths(self.derived, self.assignment))
        home = self.launch.home if start.home == WITHHELD else start.home
        files += offered(self.derived, cli, home, study.home_paths(self.chain.arm), prefix="~/")
        return treatment(self.derived, files, calls)

    def result(self) -> EpisodeResult:
        calls = tuple(call.result() for call in self.calls)
        corrects = any(check.correction for check in self.task.checks)
        observer, deciding = self._observer(), {check.id for check in self.task.deciding_checks}
        return EpisodeResult(
            **vars(resources(calls)),
            id=self.id,
            chain=self.chain.id,
            profile=self.chain.profile,
            arm=self.chain.arm,
            repetition=self.chain.repetition,
            task=self.task.id,
            is_setup=self.assignment.is_setup,
            status=self.outcome.status,
            cause=self.outcome.cause,
            detail=self.outcome.detail,
            checks={id: held for id, held in self.verdicts.items() if id in deciding and held is not None},
            measures=self.dialogue.measures(self.outcome.status, self.user is not None, corrects)
            | self._scores()
            | self._measured(observer),
            unsent_reply=self.dialogue.unsent.text if self.dialogue.unsent else None,
            answer=self.latest.answer if self.latest and self.outcome.status != "pending" else None,
            phases=phases_of(
                self.derived,
                (call.traffic for call in self.calls),
                "setup" if self.assignment.is_setup else "task",
            ),
            calls=calls,
            treatment=self.treatment([call for call in self.calls if not call.superseded]),
            check_runs=tuple(checks.command_result(self.derived, each) for each in self.check_receipts),
            flags=tuple(self._flags()),
            triggers=tuple(observer.triggers(self._is_scored)),
        )
