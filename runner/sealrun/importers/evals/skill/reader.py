"""Reads evals.json in its common shapes, and trigger sets."""

import posixpath
import re
from pathlib import Path

from pydantic import JsonValue

from sealrun.errors import InputError
from sealrun.importers.evals.cases import Case, Suite
from sealrun.importers.evals.checks.patterns import literal
from sealrun.importers.evals.checks.writing import add_check, add_test, contains, matches, measure_skill
from sealrun.importers.evals.fields import Fields, as_text
from sealrun.importers.evals.skill.inputs import place_inputs
from sealrun.importers.evals.skills import Skill, needs_the_skill
from sealrun.importers.evals.source import Source
from sealrun.study.reading.problems import shown
from sealrun.study.reading.scalars import read_free
from sealrun.study.reading.yaml_tree import Node

TRIGGER_RUNS = 3
_LISTS = ("evals", "cases", "queries")
_PROMPTS = ("prompt", "question", "query")
_TYPES = ("contains_phrase", "contains_pattern", "not_contains", "not_contains_pattern")
_PROGRAMS = (".py", ".sh", ".js", ".mjs", ".ts")
_SET_ASIDE = (
    "Statements about the skill itself do not count, since only one arm could meet them. Its use is measured "
    "instead, and the task's task.yaml lists them."
)


def cases_in(root: Node) -> list[Node] | None:
    """The cases of a file in any of the shapes. None if it has another."""
    entries = root.entries or {}
    if key := next((key for key in _LISTS if key in entries), None):
        return entries[key][1].items
    return [root] if set(_PROMPTS) & set(entries) else root.items


def read_skill_evals(path: Path, skill: Skill, source: Source, suite: Suite) -> None:
    """Add the cases of one file to `suite`. Raises InputError if the file has none."""
    root, label = source.tree(path), source.label(path)
    if not (nodes := cases_in(root)):
        fix = 'Write {"evals": [{"prompt": "...", "expectations": ["..."]}]}.'
        raise InputError(f"{label}:{root.line}: there is no list of cases. {fix}")
    if root.entries and nodes != [root]:
        top = Fields(read_free(root), label)
        top.ignore(next(key for key in _LISTS if key in top.left))
        top.ignore("skill_name", "skill", "version", "description", "notes")
        suite.losses += [f"In {label}, {loss}" for loss in top.left_over()]
    for number, node in enumerate(nodes, 1):
        with suite.reading(place := f"{label}:{node.line}"):
            fields = Fields(read_free(node), "the case")
            is_query = "query" in fields.left and "should_trigger" in fields.left
            id, name = fields.text("id"), fields.text("name", "eval_name")
            numbered = f"{'trigger' if is_query else 'eval'}-{id or number}"
            case = Case(id if id and not id.isdigit() else name or numbered, place, fields.text(*_PROMPTS))
            if not case.prompt:
                raise InputError("it has no `prompt`, `question` or `query`. Add one.")
            case.files = place_inputs(fields.texts("files"), case.prompt, (skill.folder, path.parent), source)
            case.runs, case.scores_share = TRIGGER_RUNS if is_query else 1, True
            _read_expectations(fields, case, skill)
            _read_trigger(fields, case, skill)
            if not case.is_graded and not is_query:
                case.losses.append("Nothing that both arms could meet judges it, so it does not count.")
            fields.ignore("description", "tags", "category", "notes", "note")
            case.losses += fields.left_over()
            suite.add(case)


def _read_expectations(fields: Fields, case: Case, skill: Skill) -> None:
    given = " ".join([case.prompt, *case.files])

    def is_fair(text: str) -> bool:
        if is_unfair := needs_the_skill(text, [skill], given):
            case.set_aside.append(text)
        return not is_unfair

    for item in fields.items("expectations", "assertions", "expected_behavior"):
        with case.carrying("A statement"):
            if (text := _statement(item, case, skill, given)) and is_fair(text):
                case.statements.append(text)
    case.statements += filter(is_fair, (f"It does not do this: {each}" for each in fields.texts("must_not")))
    prose = "\n".join(fields.texts("expected_output", "ground_truth"))
    sentences = re.split(r"(?<=[.!?]\s)(?=[A-Z])|(?<=\n)", prose)
    case.background = "".join(each for each in sentences if is_fair(each.strip())).strip()
    if case.background and not case.is_graded:
        case.statements, case.background = [case.background], ""
    if case.statements and any(check.get("counts", True) for check in case.checks):
        case.losses.append("A phrase or pattern that fails gives the episode 0, and not only its own share.")
    if case.set_aside:
        case.losses.append(_SET_ASIDE)
    scripts = [path for text in case.set_aside for path in skill.files_named_in(text)]
    for script in fields.texts("expected_script"):
        own = [
            path for path in skill.files if f"/{script}".endswith(f"/{path}") or path.endswith(f"/{script}")
        ]
        scripts += own
        if not own:
            case.losses.append("`expected_script` is left out: it names no file of the skill.")
    for name in dict.fromkeys(posixpath.basename(path) for path in scripts if path.endswith(_PROGRAMS)):
        add_check(case, f"ran-{name}", {"ran_command": literal(name)}, counts=False)


def _statement(item: JsonValue, case: Case, skill: Skill, given: str) -> str:
    """Its text, or nothing if it became a check."""
    if not isinstance(item, dict):
        return as_text(item, "it").strip()
    fields = Fields(item, "it")
    kind, name, text = fields.text("type"), fields.text("name", "id"), fields.text("text", "description")
    if kind not in _TYPES:
        if not text.strip():
            raise InputError("it has no `text`. Add one.")
        if kind:
            case.losses.append(
                f"A statement of the type {shown(kind)} is judged by the reviewer, by its text."
            )
        case.losses += fields.left_over("assertions.")
        return text.strip()
    key = "pattern" if kind.endswith("pattern") else "phrase"
    if not (wanted := fields.text(key)):
        raise InputError(f"one of the type {kind} has no `{key}`. Add one.")
    inline = re.match(r"\(\?([ims]+)\)|", wanted)
    flags, rest = (inline[1] or "", wanted[inline.end() :]) if inline else ("", wanted)
    test = matches(rest, flags) if key == "pattern" else contains([wanted])
    counts = not needs_the_skill(wanted.replace("\\", ""), [skill], given)
    add_test(case, name or text[:40].strip() or key, test | {"negate": kind.startswith("not_")}, counts)
    case.losses += fields.left_over("assertions.")
    return ""


def _read_trigger(fields: Fields, case: Case, skill: Skill) -> None:
    is_named, expected = "expected_skill" in fields.left, fields.texts("expected_skill")
    should_fire = fields.switch("should_trigger")
    if should_fire is None and expected and not any(map(skill.is_called, expected)):
        case.losses.append("`expected_skill` is left out: it names a skill that the study does not have.")
        return
    if should_fire is None:
        said = [*case.set_aside, *case.statements, case.background]
        should_fire = bool(expected) if is_named else skill.should_fire_by(said)
    if should_fire is None:
        case.losses.append(
            "Whether the skill should fire is unclear, and is not measured. Add `should_trigger`."
        )
    else:
        measure_skill(case, skill.name, should_fire)
