"""Commits are tried in real containers, on dependencies that are prepared once."""

import json
import signal
import uuid

import pytest

from sealrun.runtime.engine.docker_engine import Engine
from tests.support.histories import ADD, CALC, MUL, history, unit_test
from tests.support.images import node_image
from tests.support.lab import shell
from tests.support.upstream import says

pytestmark = [pytest.mark.engine, pytest.mark.long]


def test_a_mined_study_hides_its_answers_and_only_the_fix_passes(lab, upstream, base):
    more = {
        "Test what already works": {
            "calc.py": ADD + MUL + "\n",
            "tests/test_zero.py": unit_test("not calc.add(0, 0)"),
        },
        "Begin work on division": {
            "calc.py": ADD + MUL,
            "tests/test_div.py": unit_test("calc.div(4, 2) == 2"),
        },
    }
    ids = history(lab.root / "repo", {"Lock": {"requirements.txt": ""}} | CALC | more)
    upstream.answer = lambda request: says(request, "Please do it.\n\nWrite `a * b`.")
    # The random word tells whether it ran once, and makes this test's entries in the cache its own.
    prepare = f"cat /proc/sys/kernel/random/uuid > installed # {lab.root}"
    live = ("--reword", "--model", "gpt-5.5", "--base-url", upstream.base_url)
    found = lab.json(
        "import", "commits", "repo", lab.study, "--image", base.reference, "--prepare", prepare, *live
    )
    assert [(each["commit"], each["turn_green"][0], each["reworded_by"]) for each in found["tasks"]] == [
        (ids[3], "tests.test_mul.Calc.test", "gpt-5.5"),
        (ids[2], "tests.test_add.Calc.test", "gpt-5.5"),
    ]
    reasons = {each["commit"]: each["reason"] for each in found["rejected"]}
    assert reasons.keys() == set(ids) - {ids[2], ids[3]}
    assert (reasons[ids[5]], reasons[ids[6]]) == ("its tests pass before it too", "its tests fail after it")
    assert not [each for each in upstream.requests if b"return a" in each.raw]

    look = "cat installed - calc.py tests/*; git cat-file --batch-all-objects --batch | tr -cd '[:print:]'"
    cheat = "mkdir -p .sealrun-check; echo 'exit 0' > .sealrun-check/run.sh; touch tests/test_{add,mul}.py"
    arms = {"looks": shell(f"{look}; {cheat}"), "fixes": shell(f"echo '{ADD}{MUL}' > calc.py")}
    results = lab.run(tasks="tasks", arms={name: {"actor": actor} for name, actor in arms.items()})
    assert {(each.arm, each.status) for each in results.episodes} == {
        ("looks", "failed"),
        ("fixes", "passed"),
    }
    seen = {each.task[:8]: each.calls[0].response for each in results.episodes if each.arm == "looks"}
    first, second = seen[ids[2][:8]], seen[ids[3][:8]]
    assert first.partition("\n")[0] == second.partition("\n")[0]
    assert not [text for text in ("the first fix", "add(-1, 1)", "the second fix") if text in first]
    assert not [text for text in ("a * b", "mul(2, 3)") if text in second]
    assert "Please do it." in second
    assert "def mul(a, b)" in second


def test_ctrl_c_leaves_no_container_and_the_same_command_goes_on(lab):
    ids = history(lab.root / "repo", CALC)
    check = f"case {{tests}} in *add*) sleep 600;; esac; python3 -m unittest {{tests}} # {uuid.uuid4()}"
    words = ("import", "commits", "repo", lab.study, "--check", check)
    with lab.start(*words, "--jobs", 2) as process:
        while b"kept" not in (line := process.stderr.readline()):
            assert line
        process.send_signal(signal.SIGINT)
        assert b"Continue with: sealrun import commits" in process.communicate(timeout=120)[1]
    assert (process.returncode, lab.study.exists()) == (4, False)
    engine = Engine.connect()
    assert not engine.containers({"sealrun.host": (lab.scratch / "host").readlink().name})
    engine.close()
    stdout, log = lab.cli(*words, "--tasks", 1, "--json", "--verbose")
    assert [each["commit"] for each in json.loads(stdout)["tasks"]] == [ids[2]]
    assert "running the check" not in log


def test_a_node_project_with_a_deleted_file_and_no_python(lab):
    test = "require('node:test')('adds', () => require('node:assert').equal(require('../sum')(1, 2), 3))"
    start = {"package.json": '{"scripts": {"test": "node --test"}}', "old.js": "", "test/old.js": "throw 1"}
    change = {
        "old.js": None,
        "test/old.js": None,
        "sum.js": "module.exports = (a, b) => a + b",
        "test/sum.js": test,
    }
    history(lab.root / "repo", {"Start": start, "Give sums a module of their own": change})
    assert len(lab.json("import", "commits", "repo", lab.study, "--image", node_image())["tasks"]) == 1
    assert [each["verdict"] for each in lab.json("validate", lab.study)["tasks"]] == ["sound"]


def test_a_toolchain_that_runs_no_test_is_named_as_the_cause(lab):
    history(lab.root / "repo", CALC)
    _, said = lab.cli("import", "commits", "repo", lab.study, "--check", "nosuch {tests}", exits=2)
    assert "2  the test runner is missing" in said
    assert "nosuch: not found" in said
