"""Writes an `eval` study, or renews its arms and design and keeps its tasks."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from platformdirs import user_data_path

from sealrun.base.records import digest_of, hex_of
from sealrun.base.wording import counted, first_few
from sealrun.errors import InputError
from sealrun.importers.commits.importer import REJECTED_FILE, Commits, reason_counts
from sealrun.importers.commits.repository import Repository
from sealrun.importers.eval_study.design import DesignFlags, design_keys
from sealrun.importers.eval_study.folder import EvalFolder, digest_of_path
from sealrun.importers.eval_study.leaks import tasks_given_away
from sealrun.importers.eval_study.model import ModelFlags, choose_model, model_choices, why_scripted
from sealrun.importers.evals.tasks import has_evals, withhold_answers, write_tasks
from sealrun.importers.new_study import free_name
from sealrun.importers.study_file import TaskSet, write_study_file
from sealrun.importers.toolchains.toolchain import Choice, Flags
from sealrun.importers.treatments.arms import write_arms
from sealrun.importers.treatments.kinds import treatment_at
from sealrun.study.inputs.folder_scan import real, within
from sealrun.study.inputs.git_files import Listing, list_files
from sealrun.study.manifest.environment import GitFiles
from sealrun.study.manifest.root import Manifest
from sealrun.study.reading.text import read_start

Source = Literal["evals", "commits"]


@dataclass(frozen=True)
class Request:
    """The options of `sealrun eval`. None leaves a choice to the conventions."""

    path: Path
    against: str | None = None
    study: Path | None = None
    repo: Path | None = None
    source: Source | None = None
    tasks: int | None = None
    new_tasks: bool = False
    toolchain: Flags = field(default_factory=Flags)
    model: ModelFlags = field(default_factory=ModelFlags)
    design: DesignFlags = field(default_factory=DesignFlags)


class EvalWriter:
    """Writes the study of one request. All that can be refused at once is refused when this is made.

    `commits` is the importer of those, able to try them. It also announces what was chosen.
    """

    def __init__(self, request: Request, commits: Commits, say: Callable[[str], None]) -> None:
        self._request, self._commits, self._say = request, commits, say
        self._treatment = treatment = treatment_at(request.path)
        self._model = choose_model(treatment, request.model, os.environ)
        # Never the same for two treatments, since runs are reused by their study's name.
        mark = hex_of(digest_of(os.fsencode(real(treatment.path))))[:6]
        words = "-".join(part.lstrip(".") for part in treatment.path.parts[-2:])
        self._name = f"{free_name(words, default='eval')[:60]}-{mark}"
        path = real(request.study or user_data_path("sealrun") / "studies" / self._name)
        if treatment.path.is_dir() and within(path, treatment.path):
            raise InputError(f"{path} lies in the {treatment.kind}. Name a folder outside it with --study.")
        self.folder = EvalFolder(path, say)
        with TemporaryDirectory() as scratch:
            write_arms(treatment.path, self._model.cli, Path(scratch), against=request.against)

    def write(self) -> None:
        request, treatment = self._request, self._treatment
        other = f"itself at {request.against}" if request.against else "nothing"
        self._announce(
            Choice("Treatment", f"the {treatment.kind} {request.path}, against {other}", "--against"),
            *model_choices(self._model),
            Choice("Study", str(self.folder.path), "--study"),
        )
        if not self._model.is_live:
            self._say(f"warning: {why_scripted(self._model, request.model, os.environ)}")
        self._renew_tasks()
        self.renew_arms(self._say)

    def renew_arms(self, say: Callable[[str], None] = lambda note: None) -> None:
        """Write the arms and the design, for the tasks that the study has now."""
        folder, manifest = self.folder, self.folder.manifest()
        commits = _commits_of(manifest, folder.path)
        with folder.renewing("arms") as draft:
            arms = write_arms(
                self._treatment.path, self._model.cli, draft, [*commits.values()], self._request.against
            )
            arms.notes.extend(withhold_answers(self._treatment.path, draft, self._model.cli))
            keys = design_keys(
                folder.state.task_keys,
                [task.id for task in manifest.tasks],
                self._model,
                self._request.design,
            )
            if leaked := list(tasks_given_away(folder.path, manifest, commits, draft / "arms")):
                said = f"{self._treatment.path.name} quotes code from the solution of {first_few(leaked, 5)}"
                keys["limitations"] = [
                    *keys.get("limitations", ()),
                    f"{said}, so a gain there may be no more than that.",
                ]
                arms.notes.append(
                    f"warning: {said}. For a fair test, delete those from {folder.path / 'tasks'}."
                )
            write_study_file(draft, self._name, self._model, keys | arms.keys)
        for note in arms.notes:
            say(note)

    def _renew_tasks(self) -> None:
        folder, request = self.folder, self._request
        last, wanted = folder.state.source, self._source()
        changed = [key for key, value in wanted.items() if value is not None and value != last.get(key)]
        # An importer's own study says nothing of its source, and is taken as it is.
        if folder.has_tasks and not request.new_tasks and not (last and changed):
            self._announce(Choice("Tasks", "those that the study has", "--new-tasks"))
            return
        # What was given once stays, so that one flag can be changed without repeating the others.
        source = wanted | {key: value for key, value in last.items() if wanted.get(key) is None}
        with folder.renewing("tasks", "environments", "arms", REJECTED_FILE) as draft:
            tasks = (
                self._from_evals(source, draft)
                if source["from"] == "evals"
                else self._from_commits(source, draft)
            )
            write_study_file(draft, self._name, self._model, tasks.keys)
        folder.note(source=source, task_keys=dict(tasks.keys))
        for place, why in tasks.skipped.items():
            self._say(f"warning: left out {place}: {why}")
        for loss in tasks.losses:
            self._say(f"Not carried over ({first_few(loss.tasks, 3) or 'every task'}): {loss.what}")

    def _source(self) -> dict[str, Any]:
        request, flags, path = self._request, self._request.toolchain, self._treatment.path
        usual = "evals" if path.is_dir() and has_evals(path) else "commits"
        kind = request.source or self.folder.state.source.get("chosen") or usual
        if kind == "evals" and (request.repo or flags.check):
            self._say(
                "warning: the tasks come from its evals, so --repo and --check are not used. See --from."
            )
        dockerfile = flags.dockerfile and real(flags.dockerfile)
        return {
            "from": kind,
            "chosen": request.source,
            "evals": f"{self._model.cli} {self._digest_of_evals()}" if kind == "evals" else None,
            "repo": request.repo and str(real(request.repo)),
            "count": request.tasks,
            "check": flags.check,
            # Either takes the other's place.
            "container": [
                flags.image,
                dockerfile and str(dockerfile),
                dockerfile and digest_of_path(dockerfile),
            ]
            if flags.image or dockerfile
            else None,
            "prepare": flags.prepare,
        }

    def _digest_of_evals(self) -> str | None:
        """By the tasks that they give, since those may draw on any file of the skill."""
        with TemporaryDirectory() as scratch:
            tasks = write_tasks(self._treatment.path, Path(scratch), self._model.cli, None)
            return digest_of(f"{digest_of_path(Path(scratch))} {tasks.keys}".encode())

    def _from_evals(self, source: dict[str, Any], draft: Path) -> TaskSet:
        self._announce(Choice("Tasks", f"from the evals of {self._treatment.path.name}", "--from, --tasks"))
        tasks, flags = (
            write_tasks(self._treatment.path, draft, self._model.cli, source["count"]),
            _flags(source),
        )
        keys: dict[str, Any] = {
            "image": flags.image,
            "prepare": flags.prepare and ["sh", "-c", flags.prepare],
        }
        if flags.dockerfile:
            (draft / "environments").mkdir()
            (draft / "environments/Dockerfile").write_bytes(read_start(flags.dockerfile))
            keys["dockerfile"] = "environments/Dockerfile"
        environment = {
            **tasks.keys.get("environment", {}),
            **{key: value for key, value in keys.items() if value},
        }
        return replace(tasks, keys={**tasks.keys, "environment": environment}) if environment else tasks

    def _from_commits(self, source: dict[str, Any], draft: Path) -> TaskSet:
        if source["repo"]:
            repository = Repository.at(Path(source["repo"]))
        elif found := Repository.around(self._treatment.path.parent) or Repository.around(Path.cwd()):
            repository = found
        else:
            raise InputError(
                f"{self._request.path} has no evals, and lies in no git repository, so there are no tasks. "
                "Name a repository whose history has them with --repo."
            )
        importer = replace(self._commits, flags=_flags(source), count=source["count"] or self._commits.count)
        self._announce(
            Choice("Tasks", f"up to {importer.count} commits of {repository.root}", "--repo, --tasks")
        )
        tasks, imported = importer.write_tasks(repository, draft, self.folder.path)
        self._say(f"Kept {counted(len(tasks.ids), 'commit')}, and left out {len(imported.rejected):,}:")
        for line in reason_counts([each.reason for each in imported.rejected]):
            self._say(line)
        return tasks

    def _announce(self, *choices: Choice) -> None:
        self._commits.announce(choices, ())


def _flags(source: dict[str, Any]) -> Flags:
    image, dockerfile, _ = source["container"] or [None] * 3
    return Flags(source["check"], image, dockerfile and Path(dockerfile), source["prepare"])


def _commits_of(manifest: Manifest, study: Path) -> dict[str, Listing]:
    """By task, the commit that its workspace starts from."""
    sources = {task.id: task.files or manifest.files for task in manifest.tasks}
    return {
        task: list_files(real(study / files.git), files, {})
        for task, files in sources.items()
        if isinstance(files, GitFiles)
    }
