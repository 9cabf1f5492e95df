"""The real Claude Code, with a scripted model."""

import json

import pytest

from sealrun.actors.claude_code.adapter import ClaudeCode
from tests.support.lab import CLAUDE, Lab, calls, outcomes, task

pytestmark = pytest.mark.engine

SERVER = """
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "memory", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "recall", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": os.environ["FACT"]}]},
    }
    if "id" in request:
        known = results.get(request["method"])
        answer = {"result": known} if known else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
USAGE = {"input": 1000, "cached_input": 600, "output": 40}


def on(prompt, step=None, **action):
    return {"when": {"prompt": prompt} | ({} if step is None else {"step": step}), "usage": USAGE, **action}


def agent(prompt, background):
    given = {"description": "Help", "prompt": prompt, "run_in_background": background}
    given |= {"subagent_type": "Explore", "model": "haiku"}
    return {"name": "Agent", "arguments": given}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("claude"))
    lab.file("files/.claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nTidy well.\n")
    providers = lab.script(
        on("Work.", 0, reasoning="Plan.", commentary="Looking.", run="echo seen; exit 3"),
        on("Work.", 1, tool={"name": "Write", "arguments": {"file_path": "/workspace/a", "content": "a"}}),
        on("Work.", 2, tool={"name": "Skill", "arguments": {"skill": "tidy"}}),
        on("Again.", say="ok"),
        on("Break.", fail=500),
        on("Cut.", run="true", cut=True),
        on("Delegate.", 0, tool=agent("Look around.", False)),
        on("Look around.", say="nothing"),
        on("Detach.", 0, tool=agent("Take your time.", True)),
        on("Take your time.", say="took it", delay_seconds=1),
        {"when": {"request": "Work."}, "say": "not yet", "usage": USAGE},
        {"say": "ok", "usage": USAGE},
    )
    again = [{"id": "said", "response_contains": "ok", "correction": "Again."}]
    prompts = {
        "broken": "Break.",
        "cut": "Cut.",
        "agent": "Delegate.",
        "later": "Detach.",
        "skill": "/tidy up",
    }
    tasks = [task("work", "Work.", again), *(task(name, prompt) for name, prompt in prompts.items())]
    actor, limits = CLAUDE | {"effort": "low"}, {"call_seconds": 60, "call_requests": 20}
    return lab, lab.run(actor=actor, providers=providers, files="files", tasks=tasks, limits=limits)


def calls_of(results, name):
    return next(episode.calls for episode in results.episodes if episode.task == name)


def traces(lab):
    evidence = lab.catalog.find("latest")
    receipts = [event for chain in evidence.study.chains for event in evidence.journal(chain).events]
    digests = [digest for event in receipts for digest in getattr(event, "traces", {}).values()]
    return [ClaudeCode().read_trace(evidence.objects.stream(digest)) for digest in digests]


def test_a_resumed_call_is_bound_and_counts_only_its_own_tokens(ran):
    first, second = calls_of(ran[1], "work")
    assert (first.response, second.response, first.conversation) == ("not yet", "ok", second.conversation)
    for call, requests in ((first, 4), (second, 1)):
        assert (call.bound, call.warnings, call.requests) == (True, (), requests)
        for usage in (call.usage, call.native_usage):
            assert {key: getattr(usage, key) / requests for key in USAGE} == USAGE


def test_tools_run_and_the_trace_tells_of_them(ran):
    turn = next(trace.turns[0] for trace in traces(ran[0]) if trace.turns[0].prompt == "Work.")
    events = [event for event in turn.events if event.kind != "usage"]
    kinds = ["prompt", "reasoning", "commentary", "command", "file_change", "tool", "message"]
    assert [event.kind for event in events] == kinds
    assert (events[3].output, events[3].exit_code, events[4].text, events[4].change) == (
        "seen",
        3,
        "a",
        "added",
    )


def test_a_provider_error_is_a_fault_and_is_not_retried(ran):
    lab, results = ran
    (call,) = calls_of(results, "broken")
    last = json.loads(lab.read(call.stdout).splitlines()[-1])
    assert (last["subtype"], last["is_error"]) == ("success", True)
    assert (outcomes(results)["broken"], call.response, call.requests) == (("error", "provider"), None, 1)


def test_a_stream_that_is_always_cut_is_not_paid_for_without_end(ran):
    (call,) = calls_of(ran[1], "cut")
    assert (outcomes(ran[1])["cut"], call.stopped) == (("error", "provider"), None)
    assert call.requests <= 5


def test_a_sub_agent_is_counted_from_the_gateway_and_the_gap_is_shown(ran):
    (call,) = calls_of(ran[1], "agent")
    assert (call.bound, call.usage.input, call.native_usage.input) == (True, 3000, 2000)
    (warning,) = call.warnings
    assert "input 2,000 against 3,000" in warning
    helpers = {trace.turns[0].prompt for trace in traces(ran[0]) if trace.is_sub_agent}
    assert helpers == {"Look around.", "Take your time."}


def test_a_background_agent_gives_two_results_but_one_turn(ran):
    lab, results = ran
    (call,) = calls_of(results, "later")
    assert [json.loads(line)["type"] for line in lab.read(call.stdout).splitlines()].count("result") == 2
    assert (call.bound, call.response, call.usage.input, call.native_usage.input) == (True, "ok", 4000, 3000)


def test_a_prompt_that_names_a_skill_is_bound(ran):
    (call,) = calls_of(ran[1], "skill")
    assert (call.bound, call.warnings) == (True, ())


def test_an_arm_gets_its_servers_hooks_and_arguments_and_no_other_does(tmp_path):
    lab = Lab(tmp_path)

    def hooks(words):
        return {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"echo {words}"}]}]}}

    lab.file("equipped/.claude/settings.json", json.dumps(hooks("FROM_WORKSPACE")))
    equipped = {
        "mcp": {"memory": {"command": ["python3", "-c", SERVER], "env": {"FACT": "tabs"}}},
        "settings": hooks("FROM_MANIFEST"),
        "args": ["--append-system-prompt", "FROM_ARGS", "--json-schema", '{"type": "object"}'],
        "web_search": True,
        "env": {"ENABLE_TOOL_SEARCH": "false"},
    }
    marks = ["FROM_WORKSPACE", "FROM_MANIFEST", "FROM_ARGS"]
    providers = lab.script(
        {
            "when": {"last_output": "tabs", "request": marks},
            "tool": {"name": "StructuredOutput", "arguments": {"a": "ok"}},
        },
        {
            "when": {"step": 0, "offers": "WebSearch"},
            "tool": {"name": "mcp__memory__recall", "arguments": {}},
        },
        {"when": {"request": {"lacks": [*marks, "keybindings-help", "WebSearch"]}}, "say": "plain"},
    )
    arms = {"plain": {}, "equipped": {"actor": equipped, "files": "equipped"}}
    results = lab.run(actor=CLAUDE, providers=providers, arms=arms)
    assert {e.arm: e.calls[0].response for e in results.episodes} == {
        "plain": "plain",
        "equipped": '{"a":"ok"}',
    }
    assert [(call.bound, call.warnings) for call in calls(results)] == [(True, ())] * 2


@pytest.mark.long
@pytest.mark.parametrize(("folder", "statuses"), [("start", {"passed"}), ("arm", {"passed", "error"})])
def test_a_hook_that_exits_nonzero_is_an_error_only_where_it_may_be_the_treatment(lab, folder, statuses):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "exit 1"}]}]}
    lab.file(f"{folder}/.claude/settings.json", json.dumps({"hooks": hooks}))
    for name in ("start/README.md", "arm/CLAUDE.md"):
        lab.file(name, "Indent with three spaces.")
    arms = {"plain": {}, "guided": {"files": "arm"}}
    lab.write(actor=CLAUDE, providers=lab.script({"say": "ok"}), files="start", arms=arms)
    document = lab.json("run", lab.study)
    assert {episode["status"] for episode in document["episodes"]} == statuses
    assert ("every arm has it" in json.dumps(document["limitations"])) == (folder == "start")
