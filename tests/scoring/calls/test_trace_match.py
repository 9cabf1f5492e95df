import json
import shutil

import pytest

from sealrun.scoring.results import results as recomputed
from tests.support.forgery import Forgery
from tests.support.lab import CODEX, Lab, calls, task

pytestmark = pytest.mark.engine

CHAIN, TWIN = "default/only/1/t", "default/only/2/t"


def two_turns(lab, version, repetitions):
    return lab.run(
        actor=CODEX | {"version": version, "effort": "high"},
        providers=lab.script(
            {"when": {"prompts": ["Go.", "Again."]}, "say": "ok", "usage": {"input": 250, "output": 20}},
            {"say": "no", "usage": {"input": 100, "output": 10}},
        ),
        tasks=[task(checks=[{"id": "said", "response_contains": "ok", "correction": "Again."}])],
        repetitions=repetitions,
    )


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("honest"))
    two_turns(lab, "0.162.0", 2)
    return lab


@pytest.fixture
def forgery(lab, honest):
    shutil.copytree(honest.store, lab.store)
    return Forgery(lab, "latest")


def warnings(forgery):
    """Those that the forged evidence gives, which its sealed results then lack."""
    digest = forgery.seal()
    assert not forgery.lab.verify(digest).ok
    return "\n".join(
        text for call in calls(recomputed(forgery.lab.catalog.find(digest))) for text in call.warnings
    )


def rewrite(forgery, digest, old, new):
    data = forgery.lab.read(digest)
    assert old in data
    return forgery.put(data.replace(old, new))


def test_a_follow_up_resumes_the_conversation_and_counters_are_differenced(honest):
    episodes = recomputed(honest.catalog.find("latest")).episodes
    first, second = episodes[0].calls
    assert first.conversation == second.conversation != episodes[1].calls[0].conversation
    assert (second.usage.input, second.native_usage.input, second.raw_counters_not_additive.input) == (
        250,
        250,
        350,
    )
    assert (episodes[0].native_usage.input, episodes[0].usage_disagreements) == (350, 0)
    assert 0 < second.native_seconds < second.seconds
    assert second.request_bytes > first.request_bytes > 0
    assert (honest.verify().bound_calls, honest.verify().warnings) == (4, ())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"Go.", b"Stop.", "the native trace has another prompt"),
        (b'"no"', b'"yes"', "the native trace has another response"),
        (b'"gpt-5.5"', b'"other"', "the native trace names the model other"),
        (b'"high"', b'"low"', "the native trace names the effort low"),
    ],
)
def test_a_trace_that_disagrees_is_named(forgery, old, new, expected):
    traces = forgery.chains[CHAIN][1]["traces"]
    traces.update({path: rewrite(forgery, digest, old, new) for path, digest in traces.items()})
    assert expected in warnings(forgery)


def test_stdout_that_disagrees_with_the_gateway_is_named(forgery):
    receipt = forgery.chains[CHAIN][3]
    receipt["stdout"] = rewrite(forgery, receipt["stdout"], b'"text":"ok"', b'"text":"ok!"')
    receipt["stdout"] = rewrite(forgery, receipt["stdout"], b'"input_tokens":350', b'"input_tokens":150')
    found = warnings(forgery)
    assert "not the model's last answer in the gateway's record" in found
    assert "input 50 against 250" in found


def test_a_request_to_another_model_is_a_problem(forgery):
    (exchange,) = forgery.chains[CHAIN][1]["exchanges"]
    exchange["request"] = rewrite(forgery, exchange["request"], b'"model":"gpt-5.5"', b'"model":"gpt-9.9"')
    assert f"{CHAIN}/1.1: request 1 asked for the model gpt-9.9" in forgery.problems()


def test_one_conversation_passed_off_as_two_episodes_is_a_problem(forgery):
    forgery.chains[TWIN] = json.loads(json.dumps(forgery.chains[CHAIN]).replace(CHAIN, TWIN))
    verdict = forgery.lab.verify(forgery.seal())
    assert "request 1 is a copy of one that" in "\n".join(verdict.problems)
    assert "shares its conversation" in "\n".join(verdict.warnings)


def test_an_actor_that_removes_its_trace_gets_a_warning_and_its_score(lab):
    providers = lab.script({"when": {"step": 0}, "run": "mv ~/.codex/sessions ~/elsewhere"}, {"say": "ok"})
    (episode,) = lab.run(actor=CODEX, providers=providers).episodes
    assert (episode.status, episode.calls[0].bound) == ("passed", False)
    assert "no native turn" in lab.json("verify", "latest", "--strict", exits=1)["problems"][0]
