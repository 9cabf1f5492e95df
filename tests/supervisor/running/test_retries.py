import threading
from datetime import timedelta
from email.utils import format_datetime

import pytest

from sealrun.base.records import now
from tests.support.forgery import Forgery
from tests.support.lab import asking, calls, outcomes, task
from tests.support.upstream import fails, says

pytestmark = pytest.mark.engine

# Counts its attempts in the workspace, so that one which did not start afresh would show.
COUNTING = asking("open('log', 'a').write('x'); print(ask(sys.stdin.read()), open('log').read())")


def prompt_of(request):
    return request.body["messages"][0]["content"]


def echo_unless(*broken):
    return lambda request: fails(500) if prompt_of(request) in broken else says(request, prompt_of(request))


@pytest.mark.parametrize("as_date", [False, True])
def test_a_declared_retry_waits_and_starts_from_the_same_workspace(lab, upstream, as_date):
    def answer(request):
        if len(upstream.requests) > 1:
            return says(request)
        busy = fails(429)
        busy.headers["retry-after"] = (
            format_datetime(now() + timedelta(seconds=3), usegmt=True) if as_date else "2"
        )
        return busy

    upstream.answer = answer
    results = lab.run(
        actor=COUNTING, providers=upstream.providers, retries={"attempts": 2, "backoff_seconds": 0}
    )
    first, second = calls(results)
    assert (first.cause, second.id, second.response) == ("provider", "default/only/1/t/1.2", "ok x\n")
    assert "declares retries" in first.superseded
    assert (results.arms["only"].passed, results.arms["only"].requests) == (1, 2)
    evidence = lab.catalog.find("latest")
    _, receipt, intent, _ = evidence.journal(evidence.study.chains[0]).events
    assert intent.at - receipt.at >= timedelta(seconds=2)


def test_only_a_providers_fault_is_retried_and_only_as_often_as_declared(lab, upstream):
    upstream.answer = echo_unless("down")
    tasks = [task("down", "down"), task("wrong", "no")]
    results = lab.run(
        actor=COUNTING,
        providers=upstream.providers,
        tasks=tasks,
        retries={"attempts": 3, "backoff_seconds": 0},
    )
    assert {e.task: (e.status, len(e.calls)) for e in results.episodes} == {
        "down": ("error", 4),
        "wrong": ("failed", 1),
    }


@pytest.mark.parametrize(
    ("failure", "asked", "words"),
    [
        (fails(401), 1, "key was refused"),
        (fails(429, code="insufficient_quota"), 1, "credit"),
        (fails(503), 6, "in a row"),
    ],
)
@pytest.mark.long
def test_a_provider_that_stays_down_pauses_the_run(lab, upstream, failure, asked, words):
    upstream.answer = lambda request: failure
    retries = {"attempts": 1, "backoff_seconds": 0}
    lab.write(
        actor=asking(),
        providers=upstream.providers,
        repetitions=9,
        retries=retries,
        schedule={"concurrency": 1},
    )
    document, pause = lab.attempt()
    assert words in pause
    assert (len(upstream.requests), document.arms["only"].failed) == (asked, 0)
    assert document.lineage[-1].kind == "paused"


def test_retry_runs_only_the_error_again_and_seals_a_child(lab, upstream):
    upstream.answer = echo_unless("ok later")
    tasks = [task("right", "ok"), task("wrong", "no"), task("unlucky", "ok later")]
    parent = lab.run(actor=COUNTING, providers=upstream.providers, tasks=tasks)
    upstream.answer = echo_unless()
    child = lab.json("retry", "latest", "--reason", "the provider is back")
    assert sorted(map(prompt_of, upstream.requests)) == ["no", "ok", "ok later", "ok later"]
    (episode,) = (episode for episode in child["episodes"] if episode["task"] == "unlucky")
    assert episode["status"] == "passed"
    assert [(call["superseded"], call["response"]) for call in episode["calls"]] == [
        ("retried: the provider is back", ""),
        (None, "ok later x\n"),
    ]
    assert lab.catalog.find(parent.run).bundle.parent == parent.bundle
    assert (lab.verify(parent.bundle).problems, lab.verify(child["bundle"]).problems) == ((), ())
    assert lab.json("show", parent.bundle)["arms"]["only"]["error"] == 1
    assert "no errored episode" in lab.cli("retry", "latest", exits=2)[1]


def test_retry_never_touches_a_chain_that_went_on_to_a_score(lab, upstream):
    upstream.answer = echo_unless("down")
    results = lab.run(
        actor=COUNTING, providers=upstream.providers, chain=True, tasks=[task("a", "down"), task("b", "no")]
    )
    assert outcomes(results) == {"a": ("error", "provider"), "b": ("failed", None)}
    assert "default/only/1/b came later in its chain" in lab.cli("retry", "latest", exits=2)[1]
    assert not lab.catalog.is_open(results.run)
    forgery = Forgery(lab, "latest")
    retry = {
        "kind": "retry",
        "at": now().isoformat(),
        "episode": "default/only/1/b",
        "reason": "a better score",
    }
    forgery.chains["default/only/1"].append(retry)
    assert "the journal retries it, but it is not an errored episode" in forgery.problems()


@pytest.mark.long
def test_retry_reruns_a_chain_from_its_first_error(lab, upstream):
    upstream.answer = echo_unless("ok 2", "ok 3")
    tasks = [task(f"t{n}", f"ok {n}") for n in (1, 2, 3)]
    lab.run(actor=COUNTING, providers=upstream.providers, chain=True, tasks=tasks)
    upstream.answer = echo_unless()
    episodes = lab.json("retry", "latest")["episodes"]
    assert [episode["calls"][-1]["response"] for episode in episodes] == [
        "ok 1 x\n",
        "ok 2 xx\n",
        "ok 3 xxx\n",
    ]
    assert lab.verify().ok


@pytest.mark.long
def test_a_silent_provider_is_no_timeout_and_a_rejected_request_is_not_retried(lab, upstream):
    released = threading.Event()
    upstream.answer = lambda request: fails(400) if prompt_of(request) == "bad" or released.wait(60) else None
    retries, tasks = {"attempts": 1, "backoff_seconds": 0}, [task("hang", "hang"), task("bad", "bad")]
    results = lab.run(
        actor=asking(), providers=upstream.providers, tasks=tasks, retries=retries, limits={"call_seconds": 5}
    )
    released.set()
    assert {e.task: (e.cause, len(e.calls)) for e in results.episodes} == {
        "hang": ("provider", 2),
        "bad": ("provider", 1),
    }
