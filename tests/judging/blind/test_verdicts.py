"""Only a well-formed verdict with real quotes and sources counts."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealrun.base.records import decode, encode
from sealrun.judging.blind.verdicts import check_verdict, read_verdicts
from sealrun.judging.records import Packet, Verdict
from sealrun.study.manifest.reviews import Rubric

RUBRIC = Rubric(
    judges=("answer", "diff"),
    criteria={"ok": {"question": "?"}, "score": {"question": "?", "scale": {"0": "no", "2": "yes"}}},
)
PACKET = Packet(
    rubric="r", judged={"answer": "It is 16:30.", "diff": "+x"}, context={"prompt": "When?"}, sources=("m1",)
)
KEYS = ["answer/ok", "answer/score", "diff/ok", "diff/score"]


def reply(key="answer/ok", **entry):
    return json.dumps({key: {"verdict": "pass", "quotes": ["16:30"]} | entry})


@pytest.mark.parametrize(
    "text",
    [
        reply(),
        f"```json\n{reply()}\n```\n",
        reply(verdict=" Pass", sources=["m1"]),
        reply(explanation='I nearly said "verdict": "fail".'),
    ],
)
def test_only_the_verdict_field_counts(text):
    verdicts = read_verdicts(PACKET, RUBRIC, text)
    assert [verdicts[key].value for key in KEYS] == ["pass", None, None, None]


def test_a_score_may_be_a_number():
    assert read_verdicts(PACKET, RUBRIC, reply("answer/score", verdict=0))["answer/score"].value == "0"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" ", "empty"),
        ("It passes.", "not one whole JSON"),
        (f"Here: {reply()}", "not one whole JSON"),
        (reply()[:-2], "not one whole JSON"),
        pytest.param("[" * 100_000, "not one whole JSON", id="deep"),
        (reply().replace('"quotes"', '"verdict": "fail", "quotes"'), "twice"),
        (reply(verdict=None), "no verdict"),
        (reply(verdict=True), "no verdict"),
        (reply(verdict="2"), "not one of pass, fail"),
        (reply(verdict="unknown"), "said UNKNOWN"),
        (reply(quotes=[]), "no quote"),
        (reply(quotes=[" "]), "blank"),
        (reply(quotes="16:30"), "lists of text"),
        (reply(quotes=["16:30", "18:00"]), '"18:00" is not in the judged text'),
        (reply(quotes=["+x"]), "not in the judged text"),
        (reply(quotes=["When?"]), "not in the judged text"),
        (reply(sources=["m2"]), '"m2" was not supplied'),
    ],
)
def test_anything_else_is_unknown_with_its_reason(text, reason):
    verdict = read_verdicts(PACKET, RUBRIC, text)["answer/ok"]
    assert (verdict.value, verdict.quotes) == (None, ())
    assert reason in verdict.reason


def test_a_person_needs_no_quote_but_may_not_invent_one():
    assert check_verdict(PACKET, RUBRIC, "diff/ok", "fail", [], [], needs_quote=False).value == "fail"
    assert check_verdict(PACKET, RUBRIC, "diff/ok", "fail", ["y"], [], needs_quote=False).value is None


WORDS = st.sampled_from(["pass", "2", "16:30", "m1", "\ud800"]) | st.text(max_size=5)
VALUES = st.recursive(WORDS | st.none() | st.integers() | st.floats(), st.lists, max_leaves=3)
ENTRIES = st.dictionaries(st.sampled_from(["verdict", "quotes", "sources", "explanation"]), VALUES)
REPLIES = st.dictionaries(st.sampled_from(KEYS), ENTRIES | VALUES)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text() | st.builds(json.dumps, REPLIES, ensure_ascii=st.booleans()))
def test_any_reply_gives_a_storable_verdict_for_each_key(text):
    verdicts = read_verdicts(PACKET, RUBRIC, text)
    assert list(verdicts) == KEYS
    for verdict in verdicts.values():
        assert (verdict.value is None) == bool(verdict.reason)
        assert decode(Verdict, encode(verdict), "it") == verdict
