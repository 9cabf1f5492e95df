import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealrun.actors import json_lines as jsonlines
from sealrun.actors.codex.adapter import Codex
from tests.support.manual import TOP

DATA = TOP / "tests/data"
VERSIONS = ["0.133.0", "0.162.0", "0.169.0"]
DONE = b'{"type":"turn.completed"}\n'


def said(text):
    event = {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
    return json.dumps(event, ensure_ascii=False).encode() + b"\n"


def read(version, name):
    return Codex().read_output([(DATA / f"codex-{version}" / f"{name}.stdout.jsonl").read_bytes()])


@pytest.mark.parametrize("version", VERSIONS)
def test_the_response_is_the_last_message_of_a_completed_turn(version):
    expected = json.loads((DATA / f"codex-{version}" / "expected.json").read_text())["runs"]["trace.jsonl"]
    output = read(version, "turn1")
    assert json.loads(output.response) == expected["turns"][0]["final"]
    assert (output.conversation, output.warnings) == (expected["session_id"], ())


@pytest.mark.parametrize("version", VERSIONS)
def test_commentary_of_an_unfinished_turn_is_no_response(version):
    assert read(version, "killed").response is None
    assert read(version, "failed-500").response is None
    assert "high demand" in read(version, "failed-500").failure


def test_a_character_split_across_writes_is_whole():
    assert Codex().read_output(bytes([byte]) for byte in said("é€") + DONE).response == "é€"


def test_damage_is_flagged_and_later_events_are_still_read():
    output = Codex().read_output(
        [b"\xff\x00\n", b'{"type":"new.thing"}\n', said("x" * 20_000_000), DONE, b'{"ty']
    )
    assert len(output.response) == 20_000_000
    assert output.warnings == (
        "stdout line 1 is not a JSON object",
        "stdout has an event of the unknown type new.thing",
        "stdout line 5 is not a JSON object",
    )


def test_a_line_past_the_limit_is_skipped_with_a_warning(monkeypatch):
    monkeypatch.setattr(jsonlines, "MAX_LINE_BYTES", 100)
    output = Codex().read_output([b"x" * 60, b"x" * 60, b"\n", said("ok"), DONE])
    assert output.response == "ok"
    assert "line 1 is longer" in output.warnings[0]


def test_error_events_before_a_completed_turn_are_warnings():
    output = Codex().read_output([b'{"type":"error","message":"retrying"}\n', said("ok"), DONE])
    assert (output.response, output.failure, output.warnings) == ("ok", None, ("Codex reported: retrying",))


def test_a_thread_id_that_looks_like_a_flag_is_not_used():
    assert Codex().read_output([b'{"type":"thread.started","thread_id":"--last"}']).conversation is None


WORDS = st.sampled_from(
    ["type", "item", "text", "error", "agent_message", "item.completed", "turn.failed", "\ud800"]
)
VALUES = st.recursive(
    st.none() | st.integers() | WORDS, lambda v: st.lists(v) | st.dictionaries(WORDS, v), max_leaves=8
)


@given(st.lists(st.binary(max_size=20) | VALUES.map(lambda value: json.dumps(value).encode()), max_size=6))
def test_any_stdout_gives_text_that_can_be_stored(lines):
    output = Codex().read_output([b"\n".join([*lines, DONE])])
    stored = "".join([output.response, *output.warnings])
    assert stored.encode().decode() == stored
