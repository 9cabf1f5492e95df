"""An editor that follows the schema accepts what the reader accepts, and marks what it refuses."""

from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from sealrun.study.schema import manifest_schema
from sealrun.study.tasklists import parse_manifest

BUNDLED = sorted((Path(__file__).parents[2] / "manifests").rglob("study.yaml"))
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
    return "".join(f"{key}: {value}\n" for key, value in KEYS.items() if key not in given) + lines


def problems(text):
    return parse_manifest(text.encode(), "study.yaml", {"tasks.csv": b"id\nt\n"}.get).document.problems


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.parent.name)
def test_every_bundled_manifest_is_accepted(editor, path):
    assert marks(editor, path.read_text()) == []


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
