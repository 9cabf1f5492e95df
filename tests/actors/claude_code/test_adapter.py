import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealrun.actors.claude_code.adapter import ClaudeCode
from sealrun.study.manifest.actor import Actor
from tests.support.lab import CLAUDE
from tests.support.manual import TOP

DATA = TOP / "tests/data/claude-code-2.1.358"
RUNS = json.loads((DATA / "expected.json").read_text())["runs"]
INIT = {"type": "system", "subtype": "init", "session_id": "s"}


def lines(*events):
    return [json.dumps(event).encode() + b"\n" for event in events]


def stdout(name):
    return ClaudeCode().read_output([(DATA / f"{name}.stdout.jsonl").read_bytes()])


def served(turn):
    usage = turn["usage"]
    read, written = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    return usage["input_tokens"] + read + written, read, written, usage["output_tokens"]


def counts(usage):
    return usage.input, usage.cached_input, usage.cache_write_input, usage.output


@pytest.mark.parametrize("number", [1, 2])
def test_stdout_gives_the_answer_and_the_calls_own_tokens_with_the_cache_included(number):
    run, output = RUNS["trace.jsonl"], stdout(f"turn{number}")
    assert json.loads(output.response) == run["turns"][number - 1]["final"]
    assert counts(output.counters) == served(run["turns"][number - 1])
    assert (output.conversation, output.cumulative, output.warnings) == (run["session_id"], False, ())


def test_an_error_under_the_subtype_success_is_no_response():
    assert stdout("failed-500").response is None
    assert stdout("failed-500").failure.startswith("API Error: 500")
    assert (stdout("killed").response, stdout("killed").failure) == (None, None)


def test_a_result_stands_only_until_the_model_is_woken_again():
    first, last = (
        {"type": "result", "subtype": "success", "result": words, "usage": {"output_tokens": 2}}
        for words in ("waiting", "done")
    )
    assert ClaudeCode().read_output(lines(INIT, first, INIT)).response is None
    output = ClaudeCode().read_output(lines(INIT, first, INIT, last))
    assert (output.response, output.counters.output) == ("done", 4)


def test_a_server_that_did_not_start_and_an_id_like_a_flag_are_not_passed_over():
    init = INIT | {"session_id": "--help", "mcp_servers": [{"name": "memory", "status": "failed"}]}
    output = ClaudeCode().read_output(lines(init))
    assert output.conversation is None
    assert output.warnings == ("the MCP server memory was not connected at the start: failed",)


@pytest.mark.parametrize("name", RUNS)
def test_a_trace_gives_what_was_served_in_each_turn(name):
    run, trace = RUNS[name], ClaudeCode().read_trace([(DATA / name).read_bytes()])
    assert (trace.conversation, trace.version, trace.warnings) == (run["session_id"], "2.1.358", ())
    for turn, expected in zip(trace.turns, run["turns"], strict=True):
        assert (counts(turn.usage), turn.model) == (served(expected), run["model"])
        assert json.loads(turn.response or "null") == expected["final"]
        for kind, key in (("command", "commands"), ("file_change", "files_written")):
            assert key not in expected or [e.text for e in turn.events if e.kind == kind] == expected[key]


def test_a_response_in_three_lines_counts_its_input_once_and_its_last_output():
    blocks = (
        {"type": "assistant", "message": {"id": "m", "usage": {"input_tokens": 100, "output_tokens": count}}}
        for count in (1, 1, 40)
    )
    (turn,) = ClaudeCode().read_trace(lines({"type": "user", "message": {"content": "Go."}}, *blocks)).turns
    assert (turn.usage.input, turn.usage.output) == (100, 40)


def test_an_actors_settings_win_over_the_defaults():
    call = ClaudeCode().invocation(Actor(**CLAUDE, settings={"autoMemoryEnabled": True}), "claude")
    (settings,) = (json.loads(word[11:]) for word in call.argv if word.startswith("--settings="))
    assert (settings["autoMemoryEnabled"], settings["disableBundledSkills"]) == (True, True)


WORDS = st.sampled_from(["text", "tool_use", "tool_result", "Bash", "Write", "StructuredOutput", "\ud800"])
JUNK = st.recursive(
    st.none() | st.integers() | WORDS, lambda v: st.lists(v) | st.dictionaries(WORDS, v), max_leaves=3
)
BLOCK = st.fixed_dictionaries(
    {"type": WORDS}, optional=dict.fromkeys(["text", "name", "input", "content"], JUNK)
)
LINE = st.fixed_dictionaries(
    {
        "type": st.sampled_from(["user", "assistant", "result"]),
        "message": JUNK | st.fixed_dictionaries({"content": JUNK | st.lists(BLOCK, max_size=2)}),
    },
    optional=dict.fromkeys(["result", "errors", "usage", "origin"], JUNK),
)


@given(st.lists(LINE, max_size=5))
def test_any_lines_give_text_that_can_be_stored(events):
    output, trace = ClaudeCode().read_output(lines(*events)), ClaudeCode().read_trace(lines(*events))
    stored = "".join([output.response or "", output.failure or "", *output.warnings, trace.model_dump_json()])
    assert stored.encode().decode() == stored
