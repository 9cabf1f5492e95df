"""Whole runs against a provider that stumbles: who is blamed, what pauses, and what is charged."""

import json
import threading

import pytest

from sealrun.study.frozen import rule_versions as versions
from tests.support import troubles
from tests.support.lab import asking, calls, outcomes, task
from tests.support.upstream import Served, fails, in_turn, says

pytestmark = pytest.mark.engine

# Each word of the prompt is one streamed request. It prints "ok" only if all were answered.
STREAMING = asking("""
for word in sys.stdin.read().split():
    body = json.dumps({"model": "m", "stream": True, "max_output_tokens": 500, "input": word}).encode()
    reply = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", body).read()
    assert b"response.completed" in reply
print("ok")
""")
# It answers wrongly, sends a bad request, and exits with 0.
SPOILING = asking("ask('fine'); print('wrong')\ntry: ask('bad')\nexcept OSError: pass")


def by_word(**answers):
    def answer(request):
        word = request.body.get("input") or request.body["messages"][0]["content"]
        return in_turn(answers.get(word, says))(request)

    return answer


def retrying(upstream, seconds=60):
    return {"main": upstream.providers["main"] | {"retry_seconds": seconds}}


@pytest.mark.long
def test_a_wait_is_not_the_actors_time_and_the_run_replays_and_publishes(lab, upstream):
    upstream.answer = in_turn(says, troubles.rate_limit(9), troubles.error_in_stream, says)
    results = lab.run(
        actor=STREAMING, providers=retrying(upstream), tasks=[task("t", "a b")], limits={"call_seconds": 8}
    )
    (call,) = calls(results)
    assert (outcomes(results), call.usage.input) == ({"t": ("passed", None)}, 2000)
    assert (call.retried.requests, call.waited_seconds >= 9, call.seconds < 8) == (2, True, True)
    assert any("because the provider answered 429" in line for line in lab.said)
    for ref in (results.bundle, lab.json("publish", results.bundle)["bundle"]):
        assert lab.verify(ref).problems == ()
        assert lab.json("replay", ref)["differences"] == []
    assert len(upstream.requests) == 4


def test_each_fault_is_put_down_to_the_party_that_caused_it(lab, upstream):
    upstream.answer = by_word(
        flagged=fails(403, "Flagged.", "cyber_policy"),
        bad=fails(400, "Could not process image"),
        long=fails(400, code="context_length_exceeded"),
        down=troubles.overload,
    )
    prompts = {"flagged": "flagged", "own": "fine bad", "setup": "bad", "long": "long", "down": "fine down"}
    results = lab.run(
        actor=STREAMING, providers=upstream.providers, tasks=[task(*p) for p in prompts.items()]
    )
    assert outcomes(results) == {
        "flagged": ("failed", "policy"),
        "own": ("failed", "actor_exit"),
        "setup": ("error", "provider"),
        "long": ("failed", "limit"),
        "down": ("error", "provider"),
    }


@pytest.mark.parametrize("scoring", [1, 2])
def test_a_bad_request_hides_no_failure_and_a_run_under_the_old_rule_says_so(
    lab, upstream, monkeypatch, scoring
):
    monkeypatch.setitem(versions.CURRENT_RULES.__dict__, "scoring", scoring)
    upstream.answer = by_word(bad=fails(400))
    results = lab.run(actor=SPOILING, providers=upstream.providers)
    assert outcomes(results)["t"] == {1: ("error", "provider"), 2: ("failed", None)}[scoring]
    kinds = [each["kind"] for each in lab.json("show", results.bundle)["limitations"]]
    assert ("rules" in kinds) == (scoring == 1)


@pytest.mark.long
def test_a_stalled_provider_is_an_error_and_a_slow_actor_is_not(lab, upstream):
    never = threading.Event()
    upstream.answer = by_word(pings=troubles.only_keep_alives, silent=Served([never]))
    actor = asking("import time\n" + STREAMING["command"][2].replace('print("ok")', "time.sleep(60)"))
    results = lab.run(
        actor=actor,
        providers=upstream.providers,
        tasks=[task(word, word) for word in ("pings", "silent", "slow")],
        limits={"call_seconds": 8},
        schedule={"concurrency": 3},
    )
    never.set()
    stalled = ("error", "provider")
    assert outcomes(results) == {"pings": stalled, "silent": stalled, "slow": ("failed", "timeout")}


def test_a_spent_account_pauses_at_once_and_flagged_prompts_do_not(lab, upstream):
    flagged = fails(403, code="cyber_policy")
    upstream.answer = in_turn(flagged, flagged, flagged, fails(429, "No credit.", "insufficient_quota"))
    tasks = [task(f"t{n}") for n in range(6)]
    lab.write(actor=STREAMING, providers=retrying(upstream), tasks=tasks, schedule={"concurrency": 1})
    results, pause = lab.attempt()
    assert "credit has run out" in pause
    assert (len(upstream.requests), results.arms["only"].failed, results.arms["only"].pending) == (4, 3, 2)


def test_a_fault_of_unknown_cost_is_charged_at_its_bound_and_the_run_goes_on(lab, upstream):
    upstream.answer = in_turn(troubles.error_in_stream, says)
    results = lab.run(
        actor=STREAMING,
        providers=retrying(upstream),
        tasks=[task("a"), task("b")],
        budget={"cost": 5},
        prices={"m": {"input": 2, "cached_input": 1, "output": 10}},
    )
    (charged,) = (call.charged for call in calls(results) if call.charged)
    # The answered attempt reported this request's input, and the request limits the output.
    assert charged.requests == 1
    assert 1000 < charged.tokens <= 1500
    assert charged.cost == pytest.approx((1000 * 2 + (charged.tokens - 1000) * 10) / 1e6)
    assert results.arms["only"].passed == 2


def test_each_request_is_priced_by_its_own_model_and_length(lab, upstream):
    def answer(request):
        taken = int(request.body["messages"][0]["content"])
        return says(request, usage={"input": taken, "output": 10})

    upstream.answer = answer
    actor = asking("ask('2000'); ask('2001'); print(ask('100', 'small'))") | {"other_models": ["small"]}
    tiers = [{"above": 2000, "input": 4, "output": 20}]
    prices = {"m": {"input": 2, "output": 10, "tiers": tiers}, "small": {"input": 1, "output": 1}}
    (call,) = calls(lab.run(actor=actor, providers=upstream.providers, prices=prices))
    assert call.cost == pytest.approx((4000 + 100 + 8004 + 200 + 110) / 1e6)
    assert {name: used.input for name, used in call.usage_by_model.items()} == {"m": 4001, "small": 100}


def test_a_new_bundle_seals_no_sentence_about_a_fault(lab, upstream):
    upstream.answer = troubles.overload
    results = lab.run(actor=STREAMING, providers=upstream.providers)
    assert "the provider answered 503" in results.episodes[0].detail
    sealed = lab.read(lab.catalog.find("latest").bundle.results)
    assert (json.loads(sealed)["episodes"][0]["cause"], b"answered 503" in sealed) == ("provider", False)
