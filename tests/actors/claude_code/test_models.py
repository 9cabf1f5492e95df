"""Real Claude Code, with the requests that it makes beside its conversation."""

import json

import pytest

from tests.support.lab import CLAUDE, calls, outcomes
from tests.support.upstream import USAGE, runs, says, steps_taken, uses

pytestmark = [pytest.mark.engine, pytest.mark.long]

SMALL = "claude-haiku-4-5"


@pytest.mark.parametrize(
    ("asked", "others", "used"), [("haiku", [SMALL], SMALL), (SMALL, [], CLAUDE["model"])]
)
def test_a_sub_agent_gets_its_own_model_only_if_the_actor_has_it(lab, upstream, asked, others, used):
    def is_helper(request):
        return "Count the files" in json.dumps(request.body["system"])

    def answer(request):
        if is_helper(request) or steps_taken(request):
            return says(request)
        job = {"description": "Count", "prompt": "Count.", "run_in_background": False}
        return uses(request, "Agent", subagent_type="counter", **job)

    upstream.answer = answer
    definition = f"---\nname: counter\ndescription: Counts.\nmodel: {asked}\n---\nCount the files.\n"
    lab.file("files/.claude/agents/counter.md", definition)
    actor = CLAUDE | {"other_models": others}
    results = lab.run(actor=actor, providers=upstream.providers, files="files", canary=False)
    assert [request.body["model"] for request in filter(is_helper, upstream.requests)] == [used]
    by_model = {name: usage.input for name, usage in calls(results)[0].usage_by_model.items()}
    assert by_model == ({CLAUDE["model"]: 2000, SMALL: 1000} if others else {CLAUDE["model"]: 3000})
    assert ("asks for the model" in lab.cli("plan", lab.study)[1]) == (not others)


def test_a_call_that_compacts_its_conversation_replays(lab, upstream):
    def answer(request):
        if "<summary>" in json.dumps(request.body["messages"][-1]):
            return says(request, "<summary>All was looked at.</summary>")
        if b"All was looked at." in request.raw:
            return says(request)
        step = steps_taken(request)
        return runs(request, f"echo {step}", USAGE | {"input": 195_000} if step == 2 else USAGE)

    upstream.answer = answer
    results = lab.run(actor=CLAUDE, providers=upstream.providers, canary=False)
    assert outcomes(results) == {"t": ("passed", None)}
    assert b".jsonl" in upstream.requests[-1].raw
    assert lab.json("replay", results.bundle)["differences"] == []
