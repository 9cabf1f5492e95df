"""Studies in their own images, with prepared workspaces and shared dependencies."""

import subprocess

import pytest

from sealrun.errors import InputError, NotReadyError
from sealrun.runtime.engine import dockerfile_builders as builders
from sealrun.runtime.images import base_image
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import checkout
from sealrun.study.loader import load_study
from sealrun.supervisor.machine import open_machine
from sealrun.supervisor.running.run_choice import frozen_copy
from tests.support.images import debian_image, node_image
from tests.support.lab import CLAUDE, CODEX, calls, outcomes, shell, task

pytestmark = pytest.mark.engine

INSTALL = "mkdir -p node_modules && cp -r vendor/sum node_modules/ && echo added 1 package"
REPOSITORY = {
    ".gitignore": "node_modules\n",
    "vendor/sum/index.js": "module.exports = (a, b) => a + b;\n",
    "total.js": "module.exports = () => 0;\n",
    "test.js": "require('assert').equal(require('./total')(), 5); console.log('tests pass');\n",
}
FIX = "module.exports = () => require('sum')(2, 3);\n"


def receipts(lab):
    run = lab.catalog.find("latest")
    events = (event for chain in run.study.chains for event in run.journal(chain).events)
    return [event for event in events if event.kind != "intent"]


def commit(lab, files):
    for name, text in files.items():
        lab.file(f"../repo/{name}", text)
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git = ["git", "-C", lab.root / "repo", "-c", "user.name=t", "-c", "user.email=t@example.org"]
        subprocess.run([*git, *words], check=True, capture_output=True)
    return {"git": "../repo"}


@pytest.mark.parametrize(
    ("actor", "skills"), [(CODEX, ".agents"), (CLAUDE, ".claude")], ids=["codex", "claude"]
)
@pytest.mark.long
def test_a_skill_is_tried_on_a_node_repository_with_dependencies(lab, actor, skills):
    lab.file(
        f"skill/{skills}/skills/adding/SKILL.md",
        "---\nname: adding\ndescription: How to add.\n---\nUse sum.\n",
    )
    look = f'echo "{FIX.strip()}" > total.js; node test.js; command -v python3; git status --porcelain'
    results = lab.run(
        actor=actor,
        providers=lab.script(
            {"when": {"step": 0}, "run": look},
            {"when": {"outputs": "tests pass\n M total.js"}, "say": "ok"},
            {"say": "something else"},
        ),
        files=commit(lab, REPOSITORY),
        environment={
            "image": node_image(),
            "prepare": ["sh", "-c", INSTALL],
            "dependencies": ["node_modules"],
        },
        arms={"plain": {}, "skill": {"files": "skill"}},
        tasks=[
            task(
                checks=[
                    {"id": "said", "response_contains": "ok"},
                    {"id": "tests", "run": ["node", "test.js"]},
                ]
            )
        ],
    )
    assert [episode.status for episode in results.episodes] == ["passed", "passed"]
    told = {
        r.call: b"How to add." in b"".join(lab.read(e.request) for e in r.exchanges)
        for r in receipts(lab)
        if r.kind == "receipt"
    }
    assert {episode.arm: told[episode.calls[0].id] for episode in results.episodes} == {
        "plain": False,
        "skill": True,
    }
    assert lab.json("replay", results.bundle)["ok"]


def test_dependencies_are_read_only_and_named_by_the_snapshot(lab):
    prepare = ["sh", "-c", "mkdir -p a/deps && echo ok > a/deps/x && echo made"]
    results = lab.run(
        actor=shell("echo no > a/deps/x; cat a/deps/x"),
        environment={"prepare": prepare, "dependencies": ["a/deps/"]},
        tasks=[
            task(
                checks=[{"id": "run", "run": ["grep", "ok", "a/deps/x"]}, {"id": "file", "file": "a/deps/x"}]
            )
        ],
    )
    (call,), run = calls(results), lab.catalog.find("latest")
    assert (call.response, outcomes(results)) == ("ok\n", {"t": ("passed", None)})
    assert call.workspace == call.workspace_before
    assert trees.find(run.objects, call.workspace, "a/deps").kind == "shared"
    assert [lab.read(each.stdout) for each in run.study.prepared.values()] == [b"made\n"]
    checkout(run.objects, call.workspace, lab.root / "out")
    assert (lab.root / "out/a/deps/x").read_text() == "ok\n"


def test_each_task_starts_from_its_own_image_at_its_own_folder(lab):
    image = debian_image("testbed", files={"/testbed/run": "#!/bin/sh\necho ok from $PWD $A$B\n"})
    lab.file(
        "built/Dockerfile",
        f"FROM {image}\nCOPY note /testbed/\nRUN cd /testbed && ln run hard && ln -s hard soft\n",
    )
    lab.file("built/note", "noted")
    checks = [{"id": "ran", "run": ["sh", "-c", '/testbed/run | grep "from /testbed 1"']}]
    results = lab.run(
        actor=shell("./run; ls; ./soft 2>/dev/null; true"),
        environment={"image": image, "workdir": "/testbed", "env": {"A": "1"}},
        tasks=[
            task("plain", checks=checks),
            task("built", checks=checks, environment={"dockerfile": "built/Dockerfile", "env": {"B": "2"}}),
        ],
    )
    assert {episode.task: (episode.status, episode.calls[0].response) for episode in results.episodes} == {
        "plain": ("passed", "ok from /testbed 1\nrun\n"),
        "built": ("passed", "ok from /testbed 12\nhard\nnote\nrun\nsoft\nok from /testbed 12\n"),
    }
    assert len(lab.catalog.find("latest").study.images()) == 3


def test_claude_code_can_be_root_on_a_writable_image_and_receipts_say_so(lab):
    results = lab.run(
        actor=CLAUDE,
        providers=lab.script(
            {"when": {"step": 0}, "run": "touch /usr/x && git init -q && touch mine && echo I am $(whoami)"},
            {"when": {"outputs": "I am root"}, "say": "ok"},
        ),
        environment={"root": True, "writable_root": True},
        tasks=[
            task(
                checks=[
                    {"id": "said", "response_contains": "ok"},
                    {"id": "fresh", "run": ["sh", "-c", "git status && test ! -e /usr/x"]},
                ]
            )
        ],
    )
    assert outcomes(results) == {"t": ("passed", None)}
    assert [receipt.relaxed for receipt in receipts(lab)] == [("root", "writable_root")] * 2


@pytest.mark.parametrize(
    ("environment", "error", "words"),
    [
        (
            {"prepare": ["sh", "-c", "echo no such package >&2; exit 3"]},
            NotReadyError,
            "(?s)code 3.*no such package",
        ),
        ({"prepare": ["no-such-program"]}, NotReadyError, "could not be started"),
        ({"dependencies": ["node_modules"]}, InputError, "no such folder"),
    ],
)
def test_an_environment_that_cannot_be_made_stops_the_freeze(lab, environment, error, words):
    lab.write(actor=shell("true"), environment=environment)
    with pytest.raises(error, match=words):
        lab.attempt()
    assert not list(lab.scratch.glob("prepare-*"))


def test_an_image_that_cannot_run_the_cli_is_refused_at_the_freeze(lab):
    lab.file("bare/Dockerfile", "FROM scratch\nCOPY Dockerfile /\n")
    lab.write(
        actor=CLAUDE, providers=lab.script({"say": "ok"}), environment={"dockerfile": "bare/Dockerfile"}
    )
    with pytest.raises(NotReadyError, match=r"does not run in the image bare/Dockerfile.*glibc"):
        lab.attempt()


def test_a_freeze_whose_dockerfile_the_classic_builder_misread_is_not_used_again(lab, monkeypatch):
    monkeypatch.setenv("DOCKER_BUILDKIT", "0")
    lab.file("image/Dockerfile", "FROM scratch\nARG TARGETOS\nCOPY Dockerfile /\n")
    lab.write(actor=shell("true"), environment={"dockerfile": "image/Dockerfile"})
    pin = base_image._pin
    with monkeypatch.context() as released, open_machine(lab.settings, print) as machine:
        released.setattr(
            base_image, "_pin", lambda *args: pin(*args).model_copy(update={"fingerprint": None})
        )
        released.setattr(builders, "require_understood", lambda *args: None)
        frozen_copy(machine, load_study(lab.study))
    with pytest.raises(NotReadyError, match=r"TARGETOS \(line 2\)"):
        lab.attempt()
    assert any("was built without BuildKit" in line for line in lab.said)
