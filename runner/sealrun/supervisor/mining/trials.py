"""Runs a commit's tests just as a study will: in a frozen workspace, as a check with hidden files."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sealrun.errors import NotReadyError
from sealrun.importers.commits.soundness import Trial
from sealrun.importers.commits.task_folder import Candidate, TaskWriter
from sealrun.importers.writing.study_file import as_yaml
from sealrun.scoring.checks import verdicts as checks
from sealrun.scoring.checks.runners import lacks_runner
from sealrun.scoring.episode import CheckRun
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.loader import load_study
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.checks.runner import run_check
from sealrun.supervisor.freezing.freeze import freeze, store_inputs
from sealrun.supervisor.machine import Machine

_SHOWN_CHARACTERS = 1500
_MANIFEST = {
    "format": 1,
    "name": "commits",
    "actor": {"cli": "command", "command": ["true"]},
    "arms": {"plain": {}},
    "tasks": "tasks",
}


def freeze_alone(machine: Machine, writer: TaskWriter, candidate: Candidate) -> FrozenStudy:
    """A study of this one task. Raises SetupError if its image or its dependencies cannot be made."""
    with TemporaryDirectory(dir=machine.scratch.root, prefix="commit-") as work:
        writer.write(candidate, Path(work), None)
        Path(work, "study.yaml").write_text(as_yaml(_MANIFEST))
        study = load_study(Path(work))
        digest = freeze(machine, study, store_inputs(machine, study))
    return FrozenStudy(digest, machine.catalog.study_objects(study.manifest.name))


def run_tests(resources: CallResources, candidate: Candidate, is_fixed: bool, seconds: float | None) -> Trial:
    """Run the one check of a study from `freeze_alone`. Raises NotReadyError if the engine fails."""
    study, derived = resources.study, MemoryObjects(resources.study.objects)
    (assignment,) = study.assignments(study.chains[0])
    task, workspace = assignment.task, study.starting_workspace(derived, assignment, None)
    if is_fixed and task.solution and task.solution.files:
        rest = trees.without(derived, workspace, candidate.change.fix)
        workspace = trees.overlay(derived, [rest, study.inputs.hidden[task.solution.files]])
    check = task.checks[0].model_copy(update={"seconds": seconds})
    step = CheckRun(
        f"{assignment.id}/1.1", check, trees.overlay(derived, [workspace, *study.hidden(check)]), task
    )
    receipt = run_check(CallRunner(resources, assignment.chain, derived), step)
    process, output = receipt.process, checks.output_of(derived, receipt).strip()
    if process.status is None and not process.out_of_memory:
        raise NotReadyError(
            f"A check was cut short ({process.engine_error or 'it left no status'}). Run again."
        )
    status = process.status
    return Trial(
        tests=checks.tests_of(derived, receipt) or {},
        seconds=status.seconds if status else 0,
        timed_out=bool(status and status.stopped),
        lacks_runner=lacks_runner(output)
        or bool(status and (status.start_error or status.exit_code == checks.NOT_FOUND)),
        output=output[-_SHOWN_CHARACTERS:] or (status and status.start_error) or "(no output)",
    )
