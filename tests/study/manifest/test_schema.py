"""An editor that follows the schema accepts what the reader accepts, and marks what it refuses."""

import re

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from sealrun.study.manifest.schema import manifest_schema
from sealrun.study.reading.task_lists import parse_manifest
from tests.support.manual import PAGES, TOP

ROOT = TOP
BUNDLED = sorted((ROOT / "manifests").rglob("study.yaml"))
KEYS = {"format": "1", "name": "s", "arms": "{a: {}}", "tasks": "[{id: t}]"}


@pytest.fixture(scope="module")
def editor():
    schema = manifest_schema()
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def marks(editor, text):
    return [error.message for error in editor.iter_errors(as_json(YAML(typ="safe", pure=True).load(text)))]


def as_json(value):
    if isinstance(value, dict):
        return {str(key): as_json(inner) for key, inner in value.items()}
    return [as_json(inner) for inner in value] if isinstance(value, list) else value


def study_with(lines):
    given = {line.partition(":")[0] for line in lines.splitlines()}
    given |= {"arms"} if "factors" in given else set()
    return "".join(f"{key}: {value}\n" for key, value in KEYS.items() if key not in given) + lines


def filled_in(example):
    """The manual leaves out digests, and mappings that another page shows."""
    return re.sub(r"(sha256: ?)\w*(\.\.\.|…)", r"\g<1>" + "a" * 64, example).replace("{...}", "{}")


def problems(text):
    return parse_manifest(text.encode(), "study.yaml", {"tasks.csv": b"id\nt\n"}.get).document.problems


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.parent.name)
def test_every_bundled_manifest_is_accepted(editor, path):
    assert marks(editor, path.read_text()) == []


def test_every_example_in_the_manual_is_accepted(editor):
    examples = [text for page in PAGES for text in re.findall(r"(?s)```yaml\n(.*?)```", page.read_text())]
    # The others are a script's rules, or a workflow.
    parts = [filled_in(text) for text in examples if not re.search(r"(?m)^(rules|jobs):", text)]
    assert len(parts) > 15
    assert {text: found for text in parts if (found := marks(editor, study_with(text)))} == {}


def test_every_key_has_a_line_that_describes_it(editor):
    def keys(part):
        if isinstance(part, dict):
            yield from part.get("properties", {}).items()
        for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
            yield from keys(inner)

    found = list(keys(editor.schema))
    assert {"guards", "task_defaults", "key_env"} <= dict(found).keys()
    assert [key for key, value in found if not re.fullmatch(r".{10,110}", value["description"])] == []


def test_every_section_has_a_line_that_describes_it(editor):
    for name, section in editor.schema["definitions"].items():
        assert re.fullmatch(r".{10,110}", section["description"]), name


def test_a_misspelt_cli_is_marked(editor):
    assert marks(editor, study_with("actor: {cli: claude}"))


@pytest.mark.parametrize(
    "lines",
    [
        "tasks: tasks.csv",
        "task_defaults: {files: {git: repo}}\ntasks: [{id: 7, files: {ref: main}}]",
        "task_defaults: {files: {ref: main}}\ntasks: [{id: t, files: {git: repo}}]",
        "task_defaults:",
        "actor: {version: 0.162, effort: null, command: [sleep, 5, true]}",
        "arms:\n  plain:\n  2: {setup: [{id: s, arms: {plain: {setup: }}}]}",
        "chain: Yes\nkeep_home: off\ncanary: false",
        "limits: {workspace_files: 1_000_000, call_seconds: '1.5', calls: '2'}",
        "limits:\nproviders:\nprivate:",
        "format: '1'",
        "x-shared: &shared {prompt: p}\ntasks: [{<<: *shared, id: t}]",
        "profiles: {p: {vars: {any: [1, {thing: null}]}}}",
        "review: {rubrics: {r: {judges: [answer], criteria: {c: {question: q, scale: {1: low, 2: high}}}}}}",
    ],
)
def test_what_the_reader_accepts_is_not_marked(editor, lines):
    assert problems(study_with(lines)) == []
    assert marks(editor, study_with(lines)) == []


@pytest.mark.parametrize(
    "lines",
    [
        "repetitons: 2",
        "repetitions: 0",
        "repetitions: two",
        "format: 2",
        "name: my study",
        "chain: maybe",
        "actor: {modle: m}",
        "actor: {command: sh run.sh}",
        "actor: {command: []}",
        "arms:",
        "arms: [a, b]",
        "arms: {'with skill': {}}",
        "arms: {a: {setup: [{prompt: p}]}}",
        "files: {ref: main}",
        "limits: {call_seconds: 10m}",
        "profiles: {}",
        "tasks:",
        "tasks: [{prompt: p}]",
        "tasks: [{id: t, promt: p}]",
        "tasks: [{id: t, judged_by: human}]",
        "tasks: [{id: t, checks: [{file: f}]}]",
        "tasks: [{id: t, x-note: n}]",
        "task_defaults: {id: t}",
        "task_defaults: {check: []}",
    ],
)
def test_what_the_reader_refuses_is_marked(editor, lines):
    assert problems(study_with(lines))
    assert marks(editor, study_with(lines))
