"""Imported studies in real containers: what the actor meets, and what the one measure comes to."""

import json

import pytest
from ruamel.yaml import YAML

from tests.support.evals import imported, plugin, skill
from tests.support.lab import asking, calls, outcomes

pytestmark = [pytest.mark.engine, pytest.mark.long]

# With the skill it writes the table and says nothing. Without, it says the corner and writes nothing.
DRAWING = """
import glob
prompt, has_skill = sys.stdin.read(), glob.glob(".agents/skills/*/SKILL.md")
if "Crash" in prompt and not has_skill:
    sys.exit(1)
if has_skill and "corner" not in prompt:
    open("table.txt", "w").write("DRAWN")
else:
    print("+-" if has_skill else "Nothing.")
"""


def verdicts(quote, share):
    every = "pass" if share == 10 else "fail"
    return {
        "work/success": {"verdict": every, "quotes": [quote]},
        "work/score": {"verdict": share, "quotes": [quote]},
    }


def with_actor(lab, source):
    keys = YAML(typ="safe").load(lab.study / "study.yaml")
    keys["arms"] = {
        name: {k: v for k, v in arm.items() if k != "actor"} for name, arm in keys["arms"].items()
    }
    lab.file("study.yaml", json.dumps(keys | {"actor": asking(source), "repetitions": 1}))


def test_checks_files_and_failures_meet_in_one_measure_that_no_query_enters(lab):
    corner = {"text": "Corner", "type": "contains_pattern", "pattern": r"\+(?=-)"}
    evals = [
        {"id": "drawn", "prompt": "Draw.", "expectations": ["HIDDEN-KEY: there is a table."]},
        {"id": "crash", "prompt": "Crash.", "expectations": ["HIDDEN-KEY: there is a table."]},
        {"id": "checked", "prompt": "Say the corner.", "assertions": [corner]},
        {"id": "query", "query": "Hello.", "should_trigger": True},
    ]
    imported(skill(lab.root, evals), lab.root, cli="codex")
    with_actor(lab, DRAWING)
    lab.script(
        {"when": {"request": ["HIDDEN-KEY", "+DRAWN"]}, "say": verdicts("DRAWN", 10)},
        {"when": {"request": "HIDDEN-KEY"}, "say": verdicts("Nothing.", 3)},
    )
    lab.run()
    lab.cli("review", "latest")
    results = lab.json("show", "latest")
    assert len(results["reviews"][0]["judgments"]) == 3
    primary = next(
        each for each in results["comparisons"] if each["measure"] == results["verdict"]["measure"]
    )
    assert (primary["measure"], primary["clusters"]) == ("review:expectations/work/score/judge", 3)
    assert primary["difference"] == pytest.approx((7 + 10 + 10) / 3)
    assert lab.verify().problems == ()


def test_a_scaffold_script_makes_the_workspace_and_leaves_nothing_of_its_case(lab):
    files = {
        "evals/c/case.yaml": "context: {scaffold_script: make.sh}\nexecution: {prompt: Look.}",
        "evals/c/make.sh": 'cp "$(dirname "$0")/seed.txt" notes.txt',
        "evals/c/seed.txt": "kept",
        "evals/c/oracle.sh": "",
        "evals/c/graders/kept.md": "---\ntype: regex\ntarget: {source: file, path: notes.txt}\n---\n^kept$",
    }
    imported(plugin(lab.root, files), lab.root)
    with_actor(lab, "print(*set(os.listdir()) - {'.git'})")
    results = lab.run()
    assert outcomes(results) == {"c": ("passed", None)}
    assert {call.response for call in calls(results)} == {"notes.txt\n"}


def test_where_checks_decided_every_episode_the_review_asks_nobody_and_still_scores(lab):
    corner = {"text": "Corner", "type": "contains_phrase", "phrase": "+-"}
    imported(skill(lab.root, [{"prompt": "Draw.", "assertions": [corner, "It is neat."]}]), lab.root)
    with_actor(lab, "print('No.')")
    lab.run()
    lab.cli("review", "latest")
    results = lab.json("show", "latest")
    differences = {each["measure"]: each["difference"] for each in results["comparisons"]}
    assert (results["reviews"][0]["judgments"], differences[results["verdict"]["measure"]]) == ([], 0)
