"""The template with the real mem0 and basic-memory. PYTHON_IMAGE takes the place of python:3.12-slim."""

import os

import pytest

from tests.support.crashes import kill, left
from tests.support.lab import until

pytestmark = pytest.mark.engine


def test_both_tools_remember_through_a_kill_and_replay(lab):
    lab.cli("init", lab.study, "--template", "memory-tools")
    for dockerfile in lab.study.glob("tools/*/Dockerfile") if os.environ.get("PYTHON_IMAGE") else ():
        dockerfile.write_text(dockerfile.read_text().replace("python:3.12-slim", os.environ["PYTHON_IMAGE"]))
    lab.cli("freeze", lab.study)
    process = lab.start("run", lab.study)
    until(lambda: list(lab.scratch.glob("runs/*/*/held/service-*/state/history.db")), 900)
    kill(process)
    results = lab.json("run", lab.study)
    passed = {arm: each["passed"] for arm, each in results["arms"].items()}
    assert passed == {"no-memory": 0, "whole-history": 3, "mem0": 3, "basic-memory": 3}
    assert [each["status"] for each in results["setup"]] == ["answered"] * 8
    assert any(each["kind"] == "recovered" for each in results["lineage"])
    mem0 = next(each for each in results["memory"]["arms"] if each["arm"] == "mem0")
    assert mem0["writing"]["tokens"] > mem0["writing"]["other_tokens"] > 0
    told = lab.json("transcript", "latest", "default/mem0/1/trees")["recall"]
    assert [each["stage"] for each in told["evidence"]] == ["retrieved"]
    assert (lab.verify().problems, left(lab)) == ((), [])
    replayed = lab.json("replay", lab.json("publish", "latest")["bundle"])
    assert (replayed["calls"], replayed["not_replayable"]) == (20, [])
    assert "history.db in the state of the service memory" in replayed["unrepeated"]
