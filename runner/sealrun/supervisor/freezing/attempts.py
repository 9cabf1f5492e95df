"""Runs a task's checks on what a reference solution left, or on what an actor that does nothing would."""

import copy
from dataclasses import replace

from sealrun.actors.interface import Output
from sealrun.base.records import Digest, Record, added
from sealrun.base.wording import first_few
from sealrun.evidence.journals.entries import Call, CheckReceipt, Intent, Receipt
from sealrun.scoring.calls.causes import Outcome
from sealrun.scoring.checks import verdicts as checks
from sealrun.scoring.checks.flags import flags_of
from sealrun.scoring.checks.junit import unpassed
from sealrun.scoring.costs.allowances import full_allowance
from sealrun.scoring.downloads import missed_fetches
from sealrun.scoring.episode import CheckRun, Episode, Inheritance, Step
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.study.frozen.assignment import Assignment
from sealrun.study.frozen.freeze import Launch
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.actor import Actor
from sealrun.study.manifest.environment.environment import workdir_of
from sealrun.study.manifest.environment.network import Host, proposed
from sealrun.study.manifest.tasks.steps import Solution, holds_container
from sealrun.study.manifest.tasks.task import Check, Task
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.checks.runner import run_check

_TAIL = 1500
_NOTHING = ("true",)


class Attempt(Record):
    """What a task's checks said of one workspace."""

    # Null for a check that could not be run.
    checks: dict[str, bool | None]
    # The end of the output of each command that did not succeed.
    output: dict[str, str]
    # Entries for `network` that would allow what was refused.
    network: tuple[str, ...] = added(())
    # As the measures of an episode.
    rewards: dict[str, float] = added({})


def tried_checks(task: Task) -> list[Check]:
    """The checks that decide, and that need no model."""
    return [check for check in task.deciding_checks if not check.is_of_behaviour]


class Attempts:
    """Makes the attempts at one chain's tasks."""

    def __init__(self, resources: CallResources, chain: Chain) -> None:
        self.resources, self.chain, self.study = resources, chain, resources.study
        self.derived = MemoryObjects(resources.study.objects)
        self._refused: list[Host] = []

    def make(
        self, assignment: Assignment, previous: Digest | None, solves: bool, is_last: bool
    ) -> tuple[Attempt, Digest]:
        """The attempt, and the workspace that it left. `previous` is what the chain's last task left.

        `is_last` says that no solution follows which could bring a program that is missing.
        """
        task, runner = assignment.task, self._runner(_NOTHING)
        self._refused = []
        if holds_container(task, self.study.environment(task)):
            attempt, left = self._in_container(assignment, previous, solves)
        else:
            left, complaint = self.study.starting_workspace(self.derived, assignment, previous), None
            solution = task.solution if solves else None
            if solution:
                left, complaint = self._solve(assignment, solution, left)
            attempt = (
                Attempt(checks={"solution": False}, output={"solution": complaint})
                if complaint
                else self._judge(assignment, left, solution.response if solution else "", is_last)
            )
        # A later check would take its files' times from this folder.
        runner.leave()
        return attempt.model_copy(update={"network": tuple(proposed(self._refused))}), left

    def _runner(self, command: tuple[str, ...]) -> CallRunner:
        """The command takes the actor's place, so that it runs just as a call would."""
        study, arm = copy.copy(self.study), self.chain.arm
        study.actors = {arm: Actor(cli="command", command=command)}
        launches = {arm: Launch(argv=command, env={}, home=trees.EMPTY)}
        study.freeze = study.freeze.model_copy(update={"launches": launches, "task_launches": {}})
        return CallRunner(replace(self.resources, study=study, tools={}), self.chain, self.derived)

    def _call(self, runner: CallRunner, task: Task, call: Call) -> tuple[Intent, Receipt]:
        intent, receipt = runner.make(call, full_allowance(self.study.manifest.limits_of(task, call.number)))
        self._refused += (
            m.host for _, each in receipt.proxies() for m in missed_fetches(each) if m.is_unlisted
        )
        return intent, receipt

    def _check(self, runner: CallRunner, step: CheckRun) -> CheckReceipt:
        receipt = run_check(runner, step)
        if checks.command_holds(self.derived, step.check, receipt) is not True:
            self._refused += (m.host for m in checks.missed_downloads(self.derived, receipt) if m.is_unlisted)
        return receipt

    def _in_container(
        self, assignment: Assignment, previous: Digest | None, solves: bool
    ) -> tuple[Attempt, Digest]:
        """A whole episode, since each check and step meets what came before it in the container."""
        task = assignment.task.model_copy(
            update={
                "user": False,
                "checks": tuple(
                    c.model_copy(update={"correction": None}) for c in tried_checks(assignment.task)
                ),
            }
        )
        solutions = [each if solves else None for each in [s.solution for s in task.steps] or [task.solution]]
        runner = self._runner(_NOTHING)
        episode, output = (
            Episode(runner.study, assignment._replace(task=task), self.derived),
            dict[str, str](),
        )
        step: Step | None = episode.begin(Inheritance(previous))
        while step is not None:
            if isinstance(step, Call):
                solution = solutions[step.number - 1] or Solution()
                runner = self._runner(solution.run or _NOTHING)
                runner.is_solving = True
                if solution.files:
                    target = solution.at or workdir_of(self.study.environment(task))
                    runner.brought = [(self.study.inputs.hidden[solution.files], target)]
                call = episode.read_call(*self._call(runner, task, step))
                if call.bad_ending:
                    output["solution"] = f"{self._tail(call.receipt)}\n{call.bad_ending.detail}"
                step = episode.after_call(replace(call, output=Output(solution.response)))
            else:
                check, receipt = step.check, self._check(runner, step)
                step = episode.after_check(receipt)
                if not episode.verdicts.get(check.id):
                    said = self._tail(receipt) + self._about_report(check, receipt)
                    output[check.id] = "\n".join(filter(None, (said, episode.outcome.detail)))
        return self._of_episode(episode, output), episode.workspace

    def _of_episode(self, episode: Episode, output: dict[str, str]) -> Attempt:
        status, verdicts = episode.outcome.status, dict(episode.verdicts)
        if status == "error":
            verdicts[next(reversed(output), "solution")] = None
        elif status == "failed" and all(verdicts.values()):
            verdicts["solution"] = False
        elif status != "failed":
            # With `step_rewards: final`, an earlier step's check decides nothing.
            verdicts = {id: True for id, held in verdicts.items() if held}
        measures = episode.result().measures if any(check.rewards for check in episode.task.checks) else {}
        rewards = {name: value for name, value in measures.items() if value is not None}
        return Attempt(checks=verdicts, output=output, rewards=rewards)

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
        _, receipt = self._call(self._runner(solution.run), assignment.task, call)
        succeeded = receipt.process.status and receipt.process.status.exit_code == 0 and receipt.workspace
        return receipt.workspace or laid, None if succeeded else self._tail(receipt)

    def _judge(self, assignment: Assignment, workspace: Digest, response: str, is_last: bool) -> Attempt:
        verdicts: dict[str, bool | None] = {}
        output: dict[str, str] = {}
        for check in tried_checks(assignment.task):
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
                lost = is_last and bool(doubts & {"runner_missing", "no_test_ran", "no_network"})
                verdicts[check.id] = None if isinstance(held, Outcome) or lost else held
                if held is not True or lost:
                    output[check.id] = self._tail(receipt) + self._about_report(check, receipt)
                if isinstance(held, Outcome):
                    output[check.id] += f"\n{held.detail}"
        return Attempt(checks=verdicts, output=output)

    def _run(self, assignment: Assignment, check: Check, workspace: Digest, response: str) -> CheckReceipt:
        seen = trees.overlay(self.derived, [workspace, *self.study.hidden(check)])
        stdin = response.encode(errors="replace") if check.stdin else b""
        step = CheckRun(f"{assignment.id}/1.1", check, seen, assignment.task, stdin)
        return self._check(self._runner(_NOTHING), step)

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
