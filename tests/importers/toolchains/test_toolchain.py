"""A project's toolchain is found by its conventions, and a task's environment holds nothing later."""

import json

import pytest

from sealrun.errors import InputError
from sealrun.importers.commits.repository import Repository
from sealrun.importers.toolchains.toolchain import Flags, Toolchain
from tests.support.histories import history

PYPROJECT = (
    '[project]\nname = "a"\nversion = "1"\n[project.optional-dependencies]\ntest = ["pytest"]\ndocs = ["x"]\n'
)


def package(test, **more):
    return {"a.js": "", "package.json": json.dumps({"scripts": {"test": test}, **more})}


def chosen(tmp_path, files, **flags):
    (commit,) = history(tmp_path / "repo", {"Start": files})
    toolchain = Toolchain(Repository(tmp_path / "repo"), "HEAD", Flags(**flags))
    return toolchain, toolchain.environment(commit, tmp_path / "study/tasks/t", "../repo")


@pytest.mark.parametrize(
    ("files", "check", "image", "installs"),
    [
        ({"a.py": "", "test_a.py": "import unittest"}, "python3 -m unittest {tests}", None, None),
        ({"test_a.py": "def test(): pass"}, "python3 -m pytest {tests}", "python:3.12-bookworm", "pytest"),
        (
            {"a.py": "", "pyproject.toml": PYPROJECT, ".python-version": "3.10.4"},
            "python3 -m pytest {tests}",
            "python:3.10-bookworm",
            "-e '.[test]'",
        ),
        (
            {"a.py": "", "pyproject.toml": PYPROJECT, "uv.lock": ""},
            "python3 -m pytest {tests}",
            "python:3.12-bookworm",
            "uv sync --frozen",
        ),
        (
            {"manage.py": "", "requirements/dev.txt": ""},
            "python3 manage.py test --verbosity 2",
            "python:3.12-bookworm",
            "-r requirements/dev.txt",
        ),
        (package("node --test test/"), "node --test {tests}", "node:22-bookworm", None),
        (
            package("jest", dependencies={"a": "1"}) | {"package-lock.json": "", ".nvmrc": "v20.1"},
            "npm test -- --verbose {tests}",
            "node:20-bookworm",
            "npm ci",
        ),
        (
            package("xo && mocha", devDependencies={"a": "1"}) | {"yarn.lock": ""},
            "mocha --reporter tap {tests}",
            "node:22-bookworm",
            "yarn install",
        ),
        (
            {"a.go": "", "go.mod": "", "b.py": "", "c.py": ""},
            "go test {tests}",
            "golang:1-bookworm",
            "go mod download",
        ),
        (
            {"a.rs": "", "Cargo.toml": "", "rust-toolchain.toml": 'channel = "1.80"'},
            "cargo test --workspace --no-fail-fast {tests}",
            "rust:1.80-bookworm",
            "cargo fetch",
        ),
        ({"a.c": "", "Makefile": "test: all\n"}, "make test", None, None),
    ],
)
def test_each_languages_conventions(tmp_path, files, check, image, installs):
    toolchain, environment = chosen(tmp_path, files)
    assert (toolchain.check, environment.get("image")) == (check, image)
    assert installs in environment["prepare"][2] if installs else "prepare" not in environment


def test_what_cannot_be_told_is_asked_for_by_flag(tmp_path):
    with pytest.raises(InputError, match="Give the command with --check"):
        chosen(tmp_path, {"a.c": ""})


def test_each_choice_has_a_flag(tmp_path):
    files = {"a.py": "", "pyproject.toml": PYPROJECT, "Dockerfile": "FROM x"}
    toolchain, environment = chosen(tmp_path, files, check="tox", image="mine:1", prepare="")
    assert (toolchain.check, environment["image"]) == ("tox", "mine:1")
    assert not environment.keys() & {"prepare", "dependencies", "dockerfile"}


def test_a_dev_container_is_read_with_its_comments_and_says_what_is_lost(tmp_path):
    text = '\ufeff// Ours\r\n{"image": "dev:1", "features": {"x": {}}, "postCreateCommand": ["make", "a b"],}'
    toolchain, environment = chosen(tmp_path, {".devcontainer/devcontainer.json": text}, check="t")
    assert (environment["image"], environment["prepare"][2]) == ("dev:1", "make 'a b'")
    assert toolchain.notes == ["`features` of .devcontainer/devcontainer.json is not applied."]


def test_a_dockerfile_of_several_stages_is_passed_over(tmp_path):
    toolchain, environment = chosen(
        tmp_path, {"a.go": "", "go.mod": "", "Dockerfile": "FROM a\nFROM scratch"}
    )
    assert environment["image"] == "golang:1-bookworm"
    assert "Dockerfile is not used" in toolchain.notes[0]


def test_dependencies_and_the_image_come_from_the_commit_that_brought_the_lock_in(tmp_path):
    ids = history(
        tmp_path / "repo",
        {
            "Start": {"a.py": "first", "pyproject.toml": PYPROJECT, "AGENTS.md": "Be good."},
            "Release": {"a.py": "second", "pyproject.toml": PYPROJECT.replace('"1"', '"2"')},
            "Need more": {"a.py": "third", "pyproject.toml": PYPROJECT.replace('"x"', '"y"')},
            "Ship": {"a.py": "fourth", "Dockerfile": "FROM x\nCOPY . /app\n"},
        },
    )
    toolchain, task = Toolchain(Repository(tmp_path / "repo"), "HEAD", Flags()), tmp_path / "study/tasks/t"
    task.mkdir(parents=True)
    found = [toolchain.environment(id, task, "r") for id in ids]
    assert [each["prepare_on"]["ref"] for each in found] == [ids[0], ids[0], ids[2], ids[2]]
    contexts = [(task / each["dockerfile"]).parent for each in found]
    assert [(each / "a.py").read_text() for each in contexts] == ["first", "first", "third", "third"]
    assert not (contexts[0] / "AGENTS.md").exists()


def test_go_commits_from_before_modules_share_one_preparation_under_todays_name(tmp_path):
    steps = {"Start": {"a.go": ""}, "Grow": {"b.go": ""}, "Adopt": {"go.mod": "module example.org/a/v2\n"}}
    first, second, _ = history(tmp_path / "repo", steps)
    toolchain = Toolchain(Repository(tmp_path / "repo"), "HEAD", Flags())
    environment = toolchain.environment(second, tmp_path / "study/tasks/t", "../repo")
    assert environment["prepare"][-1].startswith("go mod init example.org/a &&")
    assert environment["prepare_on"]["ref"] == first
