import os

import pytest

from sealrun.study.loader import load_study
from tests.support.study_folder import CHECK, CODEX, LIVE, TASK, YAML, problems, study, write


def checked(**check):
    return {"tasks": [{**TASK, "checks": [{"id": "c", **check}]}]}


def provided(**provider):
    return {"providers": {"main": provider}}


def test_every_kind_of_fault_is_reported_at_once(tmp_path):
    extra = """\
  - id: t
    prompt_template: p.j2
repetitons: many
name: again
files: workspce
providers: {main: {script: model.yaml}}
"""
    write(
        tmp_path, {"study.yaml": YAML + extra, "p.j2": "\n{{ who }}", "model.yaml": "\t", "workspace/a": ""}
    )
    found = problems(tmp_path)
    lines = [f"study.yaml:{line}" for line in (10, 10, 12, 12, 13, 14)]
    assert [text.split(": ")[0] for text in found] == [*lines, "model.yaml:1", "p.j2:2"]
    assert "Did you mean `workspace`?" in found[5]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"tasks": [{"id": "t", "prompt": "Go."}]}, "nothing judges task `t`"),
        ({"tasks": [{"id": "t", "checks": [CHECK]}]}, "none of `prompt`"),
        ({"tasks": [{"id": "t", "promt": "Go.", "checks": [CHECK]}]}, "Did you mean `prompt`?"),
        ({"tasks": [{**TASK, "prompt": ["Go."]}]}, "must be one value"),
        ({"tasks": [{**TASK, "prompt_file": "study.yaml"}]}, "Keep only one"),
        ({"tasks": [TASK, {**TASK, "id": "T"}]}, "case does not count"),
        ({"tasks": [{**TASK, "checks": [CHECK, CHECK]}]}, "duplicate check `c`"),
        ({"tasks": ["t"]}, "must be a mapping"),
        (checked(), "none of `file`"),
        (checked(file="a", run=["b"]), "`file` and `run`"),
        (checked(lacks="a"), "`lacks` needs `file`"),
        (checked(file="a", seconds=1), "`seconds` needs `run`"),
        (checked(file="/a"), "inside the workspace"),
        (checked(file="a/../../b"), "inside the workspace"),
        (checked(run=["a\0"]), "NUL"),
        (checked(run="sh check.sh"), "must be a list"),
        ({"baseline": "onyl"}, "Did you mean `only`?"),
        ({"actor": {}}, "has no `cli`"),
        ({"actor": {"cli": "codx"}}, "Did you mean `codex`?"),
        ({"actor": {"cli": "command"}}, "has no `command`"),
        ({"actor": CODEX}, "no provider `main`"),
        ({"actor": {**CODEX, "version": "0.160"}, "providers": LIVE}, "as in 0.160.0"),
        ({"actor": {**CODEX, "version": "0.162.x"}, "providers": LIVE}, "not an exact version"),
        ({"actor": {**CODEX, "command": ["x"]}, "providers": LIVE}, "takes no `command`"),
        (
            {"actor": CODEX, "providers": LIVE, "arms": {"a": {}, "b": {"actor": {"cli": "command"}}}},
            "arm `b`",
        ),
        (provided(), "none of `base_url`"),
        (provided(base_url="ftp://host/v1"), "http or https"),
        (provided(base_url="http://host:port/v1"), "http or https"),
        ({"private": ["other"]}, "not an input"),
        ({"repetitions": 100_001}, "limit of 100,000"),
        ({"files": "study.yaml"}, "is not a folder"),
        ({"files": "a\0"}, "no path can hold"),
    ],
)
def test_one_mistake_gives_one_message(tmp_path, keys, words):
    (message,) = problems(study(tmp_path, **keys))
    assert words in message


@pytest.mark.parametrize(
    "provider",
    [
        {"base_url": "http://host/v1", "key_env": "sk-5d1c0b7e"},
        {"base_url": "http://host/v1", "key_env": "gsk_5d1c0b7e9f3a4c21AbCdEfGh"},
        {"base_url": "http://host/v1", "api_key": "sk-5d1c0b7e"},
        {"base_url": "http://me:5d1c0b7e@host/v1"},
        {"base_url": "http://host/v1?key=5d1c0b7e"},
    ],
)
def test_a_pasted_key_is_refused_and_never_shown(tmp_path, provider):
    (message,) = problems(study(tmp_path, **provided(**provider)))
    assert "5d1c0b7e" not in message


def test_an_arm_may_change_the_cli(tmp_path):
    arms = {"a": {}, "b": {"actor": {"cli": "command", "command": ["cat"]}}}
    actor = load_study(study(tmp_path, actor=CODEX, providers=LIVE, arms=arms)).manifest.actor_of("b")
    assert (actor.version, actor.model, actor.command) == (None, "gpt-5.5", ("cat",))


def test_the_manifest_is_found_under_either_name(tmp_path):
    assert "holds no readable study.yaml" in problems(tmp_path)[0]
    write(tmp_path, {"study.yml": YAML})
    assert load_study(tmp_path) == load_study(tmp_path / "study.yml")
    assert "both" in problems(write(tmp_path, {"study.yaml": YAML}))[0]


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    study(tmp_path, tasks=[{"id": "t", "prompt_file": "pipe", "checks": [CHECK]}])
    assert "is not a file" in problems(tmp_path)[0]


def test_private_takes_the_spelling_of_the_input(tmp_path):
    study(tmp_path, {"w/a": ""}, files="./w", private=["w/"])
    assert load_study(tmp_path).manifest.private == ("./w",)


@pytest.mark.parametrize("folder", ["hidden", "hidden/inner", "link/inner"])
def test_a_workspace_cannot_come_from_hidden_files(tmp_path, folder):
    (tmp_path / "link").symlink_to("hidden")
    study(tmp_path, {"hidden/inner/a": ""}, files=folder, **checked(run=["true"], files="hidden"))
    assert "hidden files" in problems(tmp_path)[0]
