"""Shows that each task's checks pass with its reference solution, and fail without it. No model is asked."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from sealrun.base.records import Digest, Record
from sealrun.base.wording import first_few
from sealrun.evidence.journals.entries import Call, CheckReceipt, Receipt
from sealrun.scoring import checks
from sealrun.scoring.calls.causes import Outcome
from sealrun.scoring.check_tests.flags import flags_of
from sealrun.scoring.check_tests.junit import unpassed
from sealrun.scoring.costs.allowances import full_allowance
from sealrun.scoring.episode import CheckRun
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.study.frozen.freeze import Launch
from sealrun.study.frozen.frozen_study import Assignment, FrozenStudy
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.actor import Actor
from sealrun.study.manifest.tasks import Check, Solution, Task
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.checks import run_check
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.resources import throwaway_resources
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.running.signals import in_threads

TaskVerdict = Literal["sound", "no solution", "passes unsolved", "solution fails", "cannot run"]
_TAIL = 1500


class Attempt(Record):
    """What a task's checks said of one workspace."""

    # Null for a check that could not be run.
    checks: dict[str, bool | None]
    # The end of the output of each command that did not succeed.
    output: dict[str, str]


class Proof(Record):
    """One task's checks without and with its solution, and what follows from them."""

    task: str
    verdict: TaskVerdict
    unsolved: Attempt
    solved: Attempt | None


class Validation(Record):
    """What `validate` found for each task."""

    ok: bool
    freeze: Digest
    # Whose starting workspaces were used.
    arm: str
    profile: str
    tasks: tuple[Proof, ...]


def validate(machine: Machine, study: FrozenStudy, arm: str, jobs: int | None) -> Validation:
    """Run each task's checks without and with its solution, in the starting workspaces of `arm`."""
    profile = next(iter(study.manifest.profiles))
    chains = [c for c in study.chains if (c.arm, c.profile, c.repetition) == (arm, profile, 1)]
    jobs = jobs or study.manifest.schedule.concurrency
    with throwaway_resources(machine, study) as resources:
        by_chain = in_threads(lambda chain: list(_ChainValidator(resources, chain).all()), chains, jobs)
    found = {proof.task: proof for proofs in by_chain for proof in proofs}
    proofs = tuple(found[task] for task in study.tasks if task in found)
    ok = all(proof.verdict in ("sound", "no solution") for proof in proofs)
    return Validation(ok=ok, freeze=study.digest, arm=arm, profile=profile, tasks=proofs)


class _ChainValidator:
    def __init__(self, resources: CallResources, chain: Chain) -> None:
        self.resources, self.chain, self.study = resources, chain, resources.study
        self.derived = MemoryObjects(resources.study.objects)

    def all(self) -> Iterator[Proof]:
        """In a chain, each task starts from the solutions of those before it."""
        left = None
        for assignment in self.study.assignments(self.chain):
            task, solved = assignment.task, None
            left = start = self.study.starting_workspace(self.derived, assignment, left)
            if task.solution:
                left, complaint = self._solve(assignment, task.solution, start)
                solved = (
                    Attempt(checks={"solution": False}, output={"solution": complaint})
                    if complaint
                    else self._judge(assignment, left, task.solution.response)
                )
            # A check takes its files' times from this folder, which holds the solution's work.
            remove_folder(CallRunner(self.resources, self.chain, self.derived).workspace.path)
            if _can_be_tried(task) and not assignment.is_setup:
                unsolved = self._judge(assignment, start, "", is_last=solved is None)
                # An actor that does nothing runs no command and loads no skill. A solution shows neither.
                idle = {check.id: check.negate for check in task.deciding_checks if check.is_of_behaviour}
                unsolved = unsolved.model_copy(update={"checks": unsolved.checks | idle})
                yield Proof(
                    task=task.id, verdict=_verdict(unsolved, solved), unsolved=unsolved, solved=solved
                )

    def _solve(self, assignment: Assignment, solution: Solution, start: Digest) -> tuple[Digest, str | None]:
        files = [self.study.inputs.hidden[solution.files]] if solution.files else []
        laid = trees.overlay(self.derived, [start, *files])
        if solution.run is None:
            return laid, None
        call = Call(
            id=f"{assignment.id}/1.1",
            episode=assignment.id,
            number=1,
            attempt=1,
            prompt=self.derived.put(b""),
            workspace=laid,
            home=self.study.prepared_home(assignment.task),
            conversation=None,
        )
        runner = CallRunner(self._with_command(solution.run), self.chain, self.derived)
        _, receipt = runner.make(call, full_allowance(self.study.manifest.limits))
        succeeded = receipt.process.status and receipt.process.status.exit_code == 0 and receipt.workspace
        return receipt.workspace or laid, None if succeeded else self._tail(receipt)

    def _with_command(self, command: tuple[str, ...]) -> CallResources:
        """The solution's command takes the actor's place, so that it runs just as a call would."""
        study, arm = copy.copy(self.study), self.chain.arm
        study.actors = {arm: Actor(cli="command", command=command)}
        launches = {arm: Launch(argv=command, env={}, home=trees.EMPTY)}
        study.freeze = study.freeze.model_copy(update={"launches": launches})
        return replace(self.resources, study=study, tools={})

    def _judge(
        self, assignment: Assignment, workspace: Digest, response: str, is_last: bool = True
    ) -> Attempt:
        verdicts: dict[str, bool | None] = {}
        output: dict[str, str] = {}
        for check in _tried(assignment.task):
            if check.file is not None:
                verdicts[check.id] = checks.file_holds(self.derived, workspace, check)
            elif check.run is None:
                verdicts[check.id] = checks.text_holds(response, check)
            else:
                receipt = self._run(assignment, check, workspace, response)
                held = checks.command_holds(self.derived, check, receipt)
                # A solution may still bring a program that is missing.
                doubts = {
                    flag.kind
                    for flag in flags_of(self.derived, check, receipt, receipt.workspace, held is True)
                }
                lost = is_last and bool(doubts & {"runner_missing", "no_test_ran"})
                verdicts[check.id] = None if isinstance(held, Outcome) or lost else held
                if held is not True or lost:
                    output[check.id] = self._tail(receipt) + self._about_report(check, receipt)
        return Attempt(checks=verdicts, output=output)

    def _run(self, assignment: Assignment, check: Check, workspace: Digest, response: str) -> CheckReceipt:
        seen = trees.overlay(self.derived, [workspace, *self.study.hidden(check)])
        stdin = response.encode(errors="replace") if check.stdin else b""
        step = CheckRun(f"{assignment.id}/1.1", check, seen, assignment.task, stdin)
        return run_check(CallRunner(self.resources, self.chain, self.derived), step)

    def _about_report(self, check: Check, receipt: CheckReceipt) -> str:
        if (tests := checks.tests_of(self.derived, receipt)) is None:
            return f"\nIt wrote no JUnit XML to {check.junit}." if check.junit else ""
        lacking = unpassed(tests, check.must_pass or ())
        return f"\nMissing from its report, or not passed: {first_few(lacking, 10)}." if lacking else ""

    def _tail(self, receipt: Receipt | CheckReceipt) -> str:
        process, status = receipt.process, receipt.process.status
        ending = status and (status.start_error or status.stopped or f"exit code {status.exit_code}")
        streams = (checks.tail(self.derived, stream, _TAIL) for stream in (receipt.stdout, receipt.stderr))
        return "\n".join(
            [*filter(None, map(str.strip, streams)), f"({ending or process.engine_error or 'no status'})"]
        )


def _tried(task: Task) -> list[Check]:
    """The checks that decide, and that need no model."""
    return [check for check in task.deciding_checks if not check.is_of_behaviour]


def _can_be_tried(task: Task) -> bool:
    """Before a review, checks that only forbid are meant to hold for an actor that does nothing."""
    only_forbid = task.judged_by and all(check.negate for check in task.deciding_checks)
    return bool(_tried(task)) and not only_forbid


def _verdict(unsolved: Attempt, solved: Attempt | None) -> TaskVerdict:
    if None in (*unsolved.checks.values(), *(solved.checks.values() if solved else ())):
        return "cannot run"
    if all(unsolved.checks.values()):
        return "passes unsolved"
    if solved is None:
        return "no solution"
    return "sound" if all(solved.checks.values()) else "solution fails"
