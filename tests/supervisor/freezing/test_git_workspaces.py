"""Git workspaces in real containers, from a repository and from images."""

import json

import pytest

from tests.support.forgery import Forgery
from tests.support.images import debian_image
from tests.support.lab import CLAUDE, CODEX, calls, shell, task
from tests.support.repository import commit

pytestmark = pytest.mark.engine


def test_status_is_clean_after_prepare_and_verify_catches_a_swapped_commit(lab):
    commit(lab.root / "repo", {"AGENTS.md": "theirs", ".gitignore": "*.o\n[\n!keep.o\n"})
    prepare = "mkdir deps; touch deps/a built.o keep.o lock"
    results = lab.run(
        actor=shell("git status -s; git ls-files | xargs; git commit -q --allow-empty -m Work && echo ok"),
        files={"git": "../repo"},
        environment={"prepare": ["sh", "-c", prepare], "dependencies": ["deps"]},
        arms={"with": {}, "without": {"remove": ["AGENTS.md", "Lock"]}},
    )
    assert {episode.arm: episode.calls[0].response for episode in results.episodes} == {
        "with": ".gitignore AGENTS.md keep.o lock\nok\n",
        "without": ".gitignore keep.o lock\nok\n",
    }
    assert any("removes `Lock`, which is not there. Did you mean `lock`?" in line for line in lab.said)
    forgery = Forgery(lab, "latest")
    listed = json.loads(lab.read(forgery.freeze["repositories"]))
    listed["folders"] = dict(zip(listed["folders"], reversed(listed["folders"].values()), strict=True))
    forgery.freeze["repositories"] = forgery.put(listed)
    assert "the starting commit of default/with/t is not the one" in forgery.problems()


def benchmark_images():
    """Each has its repository at /testbed, with a history that must not reach the actor."""
    old = {"/testbed/.git/HEAD": "ref: refs/heads/old\n", "/testbed/.git/ORIG_HEAD": "LATER-ANSWER"}
    editable = {
        "/testbed/src/calc.py": "ANSWER = 41\n",
        "/testbed/.gitignore": "__pycache__\n*.egg-info\n",
        "/testbed/src/calc.egg-info/PKG-INFO": "Name: calc\n",
        "/usr/lib/python3/dist-packages/__editable__.calc.pth": "/testbed/src\n",
    }
    return (
        debian_image("editable", ("git", "python3"), old | editable),
        debian_image("testbed", ("git",), old | {"/testbed/src/calc.sh": "ANSWER=41\n"}),
    )


@pytest.mark.parametrize(
    "actor", [CODEX, CLAUDE | {"relocate": {"AGENTS.md": "CLAUDE.md"}}], ids=["codex", "claude-code"]
)
@pytest.mark.long
def test_a_benchmark_with_an_image_and_an_agents_file_for_each_task(lab, actor):
    checks = {
        "py": ["python3", "-c", "import calc; assert calc.ANSWER == 42"],
        "sh": ["sh", "-c", ". src/calc.sh; test $ANSWER = 42"],
    }
    tasks = []
    for (name, check), image in zip(checks.items(), benchmark_images(), strict=True):
        lab.file(f"notes/{name}/AGENTS.md", f"The fault is in src/calc.{name}.")
        own = {"environment": {"image": image}, "arms": {"with": {"files": f"notes/{name}"}}}
        tasks.append(task(name, checks=[{"id": "tests", "run": check}], **own))
    clean = 'test -z "$(git status -s 2>&1)" && test ! -e .git/ORIG_HEAD'
    fixes = [
        {
            "when": {"request": f"The fault is in src/calc.{name}.", "step": 0},
            "run": f"{clean} && sed -i s/41/42/ src/calc.{name}",
        }
        for name in checks
    ]
    results = lab.run(
        actor=actor,
        providers=lab.script(*fixes, {"say": "Done."}),
        environment={"workdir": "/testbed"},
        arms={"without": {}, "with": {}},
        tasks=tasks,
    )
    assert {arm: (found.passed, found.failed) for arm, found in results.arms.items()} == {
        "without": (0, 2),
        "with": (2, 0),
    }
    replay = lab.json("replay", "latest")
    assert (replay["ok"], replay["calls"]) == (True, len(calls(results)))


def test_a_root_actor_and_a_check_can_use_git(lab):
    commit(lab.root / "repo", {"a": ""})
    checks = [{"id": "committed", "run": ["git", "rev-parse", "HEAD~"]}]
    results = lab.run(
        actor=shell("git commit --allow-empty -m Work"),
        files={"git": "../repo"},
        environment={"root": True, "image": benchmark_images()[1]},
        tasks=[task(checks=checks)],
    )
    assert results.arms["only"].passed == 1
