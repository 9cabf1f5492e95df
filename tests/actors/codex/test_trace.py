import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealrun.actors.codex.adapter import Codex
from sealrun.actors.json_lines import MAX_WARNINGS
from sealrun.actors.trace import Trace
from sealrun.base.records import decode, encode
from sealrun.evidence.capture import Usage
from tests.support.manual import TOP

DATA = TOP / "tests/data"
VERSIONS = ["0.133.0", "0.162.0", "0.169.0"]
RUNS = {
    (version, name): run
    for version in VERSIONS
    for name, run in json.loads((DATA / f"codex-{version}" / "expected.json").read_text())["runs"].items()
}


def sample(version, name):
    return (DATA / f"codex-{version}" / name).read_bytes()


def read(*lines):
    return Codex().read_trace(json.dumps(line).encode() + b"\n" for line in lines)


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def total(count, last=0):
    info = {"total_token_usage": {"input_tokens": count}, "last_token_usage": {"input_tokens": last}}
    return event("token_count", info=info)


def of_kind(turn, kind):
    return [found for found in turn.events if found.kind == kind]


def served(version, counts):
    return Usage(
        input=counts["input_tokens"],
        cached_input=counts["cached_input_tokens"],
        cache_write_input=None if version == "0.133.0" else counts["cache_write_input_tokens"],
        output=counts["output_tokens"],
        reasoning=counts["reasoning_output_tokens"],
    )


START = event("task_started")


@pytest.mark.parametrize(("version", "name"), RUNS)
def test_every_real_trace_says_what_was_served(version, name):
    run, trace = RUNS[version, name], Codex().read_trace([sample(version, name)])
    assert (trace.conversation, trace.version) == (run["session_id"], version)
    assert (trace.is_sub_agent, trace.warnings) == (False, ())
    for turn, expected in zip(trace.turns, run["turns"], strict=True):
        assert turn.prompt == ["Do the task.", "Second task."][expected["turn"] - 1]
        assert (turn.model, turn.effort) == (run["model"], "high")
        assert (turn.response and json.loads(turn.response)) == expected["final"]
        assert (turn.seconds is None) == (expected["exit_code"] == 137)
        if (version, name) == ("0.133.0", "killed-in-tool.trace.jsonl"):
            assert turn.usage is None
            continue
        assert turn.usage == served(version, expected["usage"])
        assert [e.usage for e in of_kind(turn, "usage")] == [
            served(version, r) for r in expected["per_response"]
        ]
        if expected["final"]:
            assert [e.text for e in of_kind(turn, "message")] == [turn.response]
            assert [e.text for e in of_kind(turn, "commentary")] == expected["commentary"]
            assert [(e.text, e.output, e.exit_code) for e in of_kind(turn, "command")] == [
                (command, "MARK_AGENTS: keep answers short.\n", 0) for command in expected["commands"]
            ]
            assert [(e.text, e.change) for e in of_kind(turn, "file_change")] == [
                (path, "added") for path in expected["files_written"]
            ]


def test_the_three_versions_give_the_same_events():
    traces = [Codex().read_trace([sample(version, "trace.jsonl")]) for version in VERSIONS]
    for trace in traces:
        kinds = [e.kind for e in trace.turns[0].events if e.kind != "usage"]
        assert kinds == ["prompt", "reasoning", "commentary", "command", "file_change", "message"]
    assert [turn.seconds for turn in traces[0].turns] == [0.305, 0.342]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_command_that_was_killed_is_listed_with_no_result(version):
    (turn,) = Codex().read_trace([sample(version, "killed-in-tool.trace.jsonl")]).turns
    (command,) = of_kind(turn, "command")
    assert (command.text, command.output, command.exit_code) == ("touch started; sleep 8", None, None)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_counters_on_stdout_are_marked_as_cumulative(version):
    output = Codex().read_output([sample(version, "turn2.stdout.jsonl")])
    assert (output.counters.input, output.counters.output, output.cumulative) == (21000, 321, True)
    assert Codex().read_output([sample(version, "failed-500.stdout.jsonl")]).counters is None


def test_cumulative_counters_are_differenced_and_a_repeat_adds_nothing():
    trace = read(START, total(100, 100), total(250, 150), total(250, 150), total(400, 999), START, total(450))
    assert [turn.usage.input for turn in trace.turns] == [400, 50]


def test_counters_that_go_down_never_give_negative_usage():
    trace = read(START, total(400), START, total(30))
    assert [turn.usage.input for turn in trace.turns] == [400, 30]
    assert "restarted" in trace.warnings[0]


def test_a_slow_command_gets_the_output_and_exit_code_of_its_polls():
    (turn,) = read(
        START,
        item("function_call", name="exec_command", call_id="a", arguments='{"cmd": "make"}'),
        item(
            "function_call_output",
            call_id="a",
            output="Process running with session ID 7\nOutput:\nProcess exited with code 0\n",
        ),
        item("function_call", name="write_stdin", call_id="b", arguments='{"session_id": 7}'),
        item("function_call_output", call_id="b", output="Process exited with code 2\nOutput:\nend\n"),
    ).turns
    (command,) = of_kind(turn, "command")
    assert (command.output, command.exit_code) == ("Process exited with code 0\nend\n", 2)


def test_a_failed_patch_changes_nothing_and_a_move_changes_two_paths():
    changes = {"a": {"type": "update", "move_path": "b"}}
    (turn,) = read(
        START,
        item("custom_tool_call", name="apply_patch", call_id="a", input="bad"),
        event("patch_apply_end", call_id="a", status="failed", changes=changes),
        event("patch_apply_end", call_id="b", status="completed", changes=changes),
    ).turns
    assert [(e.text, e.change) for e in turn.events] == [
        ("apply_patch bad", None),
        ("a", "removed"),
        ("b", "added"),
    ]


def test_without_phases_only_the_last_message_is_the_answer():
    said = [event("agent_message", message=words) for words in ("wait", "done")]
    (turn,) = read(START, *said, event("task_complete", last_agent_message="done")).turns
    assert [e.kind for e in turn.events] == ["commentary", "message"]


def test_a_turn_that_completed_in_silence_has_an_empty_response():
    prompt = event("item_completed", item={"type": "UserMessage", "content": [{"text": " é\r\n"}]})
    (turn,) = read(START, prompt, event("task_complete")).turns
    assert (turn.prompt, turn.response) == (" é\r\n", "")


def test_a_sub_agent_keeps_its_own_identity():
    own = {"id": "child", "source": {"subagent": {"thread_spawn": {}}}}
    trace = read(*({"type": "session_meta", "payload": meta} for meta in (own, {"id": "parent"})))
    assert (trace.conversation, trace.is_sub_agent) == ("child", True)


def test_unknown_types_are_a_bounded_warning_and_reading_goes_on():
    trace = read(*({"type": f"new{n}"} for n in range(500)), START, total(5))
    assert trace.warnings[0] == "the trace has a line of the unknown type new0"
    assert (len(trace.warnings), trace.turns[0].usage.input) == (MAX_WARNINGS + 1, 5)


ODD = [None, True, -1, 10**400, 1.5, float("nan"), float("inf"), "", "\ud800", [], [[]], {}, {"\udc00": {}}]


def damaged(value, random):
    if random.random() < 0.06:
        return random.choice(ODD)
    if isinstance(value, dict):
        return {key: damaged(inner, random) for key, inner in value.items()}
    return [damaged(inner, random) for inner in value] if isinstance(value, list) else value


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(list(RUNS)), st.randoms(use_true_random=True), st.binary(max_size=30))
def test_any_damage_gives_a_trace_that_can_be_stored(run, random, noise):
    lines = [json.dumps(damaged(json.loads(line), random)).encode() for line in sample(*run).splitlines()]
    lines += [noise, b"[" * 5000, b'{"type":' + b"9" * 5000 + b"}"]
    if random.random() < 0.5:
        random.shuffle(lines)
    trace = Codex().read_trace([b"\n".join(lines)])
    assert decode(Trace, encode(trace), "the trace") == trace
