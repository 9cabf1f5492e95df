"""Finds the folders of a plug-in's cases, and reads each one's prompt and context."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sealrun.errors import InputError
from sealrun.importers.evals.cases import Case, Suite
from sealrun.importers.evals.fields import Fields, as_text
from sealrun.importers.evals.plugin.graders import SCAFFOLD, Grading
from sealrun.importers.evals.skills import Skill
from sealrun.importers.evals.source import Source
from sealrun.study.manifest.values import name_from

_PROMPT, _CASE, _GRADERS, _MOCKS = "prompt.md", "case.yaml", "graders", "mocks"
_RUNS, _SECONDS, _WEEK = 3, 300, 7 * 86400
# The script finds its own folder beside it, and the workspace keeps only what the script makes.
_PREPARE = f'own=$(mktemp -d)/case && mv {SCAFFOLD} "$own" && bash "$own/$1"'
_MOCKED = "mocks/ is left out: the agent gets no canned MCP tools."


def case_folders(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """At any depth. What lies in a case's folder is its own, and no further case."""
    if (folder / _PROMPT).is_file() or (folder / _CASE).is_file():
        yield folder
    elif folder.is_dir() and folder.resolve() not in above:
        for child in sorted(folder.iterdir()):
            if child.is_dir() and child.name not in (_MOCKS, "results") and child.name[0] not in "._":
                yield from case_folders(child, (*above, folder.resolve()))


def is_case(folder: Path) -> bool:
    """Outside a folder of evals, a prompt.md alone may be anything."""
    return (folder / _CASE).is_file() or (folder / _GRADERS).is_dir()


def read_plugin_cases(evals: Path, skills: Sequence[Skill], source: Source, suite: Suite) -> None:
    """Add each case under `evals` to `suite`."""
    if (evals / _MOCKS).is_dir():
        suite.losses.append(_MOCKED)
    for folder in case_folders(source.inside(evals)):
        with suite.reading(source.label(folder)):
            suite.add(_read_case(folder, skills, source))


def _read_case(folder: Path, skills: Sequence[Skill], source: Source) -> Case:
    fields = Fields(source.value(folder / _CASE) if (folder / _CASE).exists() else {}, _CASE)
    fields.left |= fields.mapping("execution")
    prompt = fields.text("prompt")
    if (folder / _PROMPT).exists():
        keys, body = source.front_matter(folder / _PROMPT)
        fields.left |= Fields(keys, f"the front matter of {_PROMPT}").left
        prompt = body.strip() or prompt
    case = Case(name_from(fields.text("name")) or folder.name, source.label(folder), prompt)
    case.runs = int(fields.number("runs") or _RUNS)
    case.seconds = min(fields.number("timeout_seconds") or _SECONDS, _WEEK)
    case.background = fields.text("expected_outcome")
    variables = {name: as_text(value, f"`env.{name}`") for name, value in fields.mapping("env").items()}
    if kept := {name: value for name, value in variables.items() if re.fullmatch(r"EVAL_\w*", name)}:
        case.environment["env"] = kept
    if len(kept) < len(variables):
        case.losses.append("A variable under `env` is left out: its name does not start with EVAL_.")
    script = _read_context(Fields(fields.mapping("context"), "`context`"), case, folder, source)
    grading = Grading(case, skills, script)
    for number, grader in enumerate(fields.items("graders"), 1):
        with case.carrying(f"Grader {number} of {_CASE}"):
            own = Fields(grader, "it")
            grading.add(own.text("name") or f"grader-{number}", own, "")
    for path in sorted((folder / _GRADERS).glob("[!.]*.md")):
        keys, body = source.front_matter(path)
        own = Fields(keys, f"the front matter of {source.label(path)}")
        grading.add(own.text("name") or path.stem, own, body.strip())
    if not case.is_graded:
        case.losses.append("It has no grader left that both arms could meet, so it does not count.")
    if (folder / _MOCKS).is_dir():
        case.losses.append(_MOCKED)
    fields.ignore("schema_version", "description", "tags")
    case.losses += fields.left_over()
    return case


def _read_context(context: Fields, case: Case, folder: Path, source: Source) -> str | None:
    """Gives the case its files. Returns the text of its scaffold script, if it has one."""

    def inputs(under: Path) -> Iterator[tuple[str, Path]]:
        answers = [source.inside(folder / name) for name in (_PROMPT, _CASE, _GRADERS)]
        found = source.files_under(under)
        return ((name, path) for name, path in found if not any(map(path.is_relative_to, answers)))

    if context.text("history_file"):
        raise InputError("it resumes a conversation from `history_file`, and an episode starts a new one.")
    for written in context.texts("add_dirs"):
        added = source.find(written, folder)
        if not added.is_dir() or source.inside(folder).is_relative_to(added):
            raise InputError("`add_dirs` must name a folder of inputs, and none that holds the case itself.")
        is_own = added.is_relative_to(source.inside(folder))
        place = added.relative_to(source.inside(folder)).as_posix() if is_own else added.name
        case.files |= {f"{place}/{name}": path for name, path in inputs(added)}
        case.losses.append("The folders of `add_dirs` lie in the workspace, and not beside it.")
    written = context.text("scaffold_script")
    case.losses += context.left_over("context.")
    if not written:
        return None
    script = source.find(written, folder)
    is_own = script.is_relative_to(source.inside(folder))
    name = script.relative_to(source.inside(folder)).as_posix() if is_own else script.name
    case.files |= {f"{SCAFFOLD}/{each}": path for each, path in [*inputs(folder), (name, script)]}
    case.environment["prepare"] = ["sh", "-c", _PREPARE, "sh", name]
    case.losses.append(
        "`scaffold_script` runs once, at the freeze, in a container with network and not on the host. "
        "It finds only the base image's tools and its own case's files."
    )
    text = source.text(script)
    if re.search(r"\bgit\b", text):
        case.losses.append(
            "The git history that `scaffold_script` makes is left out. The workspace has one commit with all "
            "its files, and no uncommitted change."
        )
    return text
