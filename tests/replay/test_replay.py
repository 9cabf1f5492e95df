"""What a replay reports, and what it leaves alone."""

import signal

import pytest

from sealrun.runtime.engine.docker_engine import Engine
from tests.support.forgery import Forgery
from tests.support.lab import asking, calls, shell, task, until
from tests.support.upstream import fails, says

pytestmark = pytest.mark.engine

RANDOM = "cat /proc/sys/kernel/random/uuid"


def leftovers(lab):
    engine = Engine.connect()
    try:
        host = (lab.scratch / "host").readlink().name
        return engine.containers({"sealrun.host": host}) + list((lab.scratch / "runs").iterdir())
    finally:
        engine.close()


def stored(lab):
    return {path: path.stat().st_mtime_ns for path in lab.store.rglob("*")}


def kinds(found):
    return [(each["call"], each["kind"]) for each in found["differences"]]


def test_one_differing_file_fails_naming_its_call_and_no_later_one(lab):
    actor = shell(f"if grep -q Roll; then {RANDOM} > dice; fi; echo same >> log; echo ok")
    results = lab.run(actor=actor, chain=True, tasks=[task("a"), task("b", "Roll."), task("c")])
    culprit = calls(results)[1].id
    found = lab.json("replay", "latest", exits=1)
    assert kinds(found) == [(culprit, "snapshot")]
    assert (found["ok"], found["calls"], found["identical_snapshots"]) == (False, 3, 2)
    shown = lab.cli("replay", "latest", exits=1)[0].decode()
    assert f"{culprit}: the workspace differs in dice" in shown
    assert "--- a/dice\n+++ b/dice\n@@ -1 +1 @@\n-" in shown
    assert leftovers(lab) == []


def test_a_diverged_conversation_gets_no_more_answers(lab):
    source = """
for text in ("first", os.urandom(8).hex(), "last"):
    try: answer = ask(text)
    except OSError as error: answer = error.code
    print(answer, file=open("answers", "a"))
"""
    lab.run(actor=asking(source), providers=lab.script({"say": "ok"}))
    found = lab.json("replay", "latest", exits=1)
    request, snapshot = found["differences"]
    assert request["detail"] == "request 2 differs from recorded request 2, and got no answer"
    assert [line[0] for line in request["patch"].splitlines() if line[0] in "+-"] == ["-", "+"]
    assert snapshot["files"]["paths"][0]["patch"].endswith(" ok\n-ok\n-ok\n+400\n+400\n")
    assert found["exchanges"] == 1


@pytest.mark.long
def test_faults_and_both_kinds_of_retry_replay_with_no_key_provider_or_write(lab, upstream):
    failures = iter([500, 503])
    upstream.answer = lambda request: fails(status) if (status := next(failures, None)) else says(request)
    lab.env["KEY"] = "a-key-for-this-test"
    providers = {"main": {"base_url": upstream.base_url, "key_env": "KEY"}}
    lab.write(actor=asking(), providers=providers, retries={"attempts": 1, "backoff_seconds": 0.01})
    assert lab.json("run", lab.study)["episodes"][0]["status"] == "error"
    assert lab.json("retry", "latest")["episodes"][0]["status"] == "passed"
    del lab.env["KEY"]
    before = stored(lab)
    found = lab.json("replay", "latest")
    assert (found["calls"], found["exchanges"], found["scripted"]) == (3, 3, False)
    assert (len(upstream.requests), stored(lab)) == (3, before)


@pytest.mark.long
def test_a_cut_stream_a_spent_allowance_and_a_silent_provider_end_as_they_did(lab):
    providers = lab.script(
        {"when": {"prompt": "Cut"}, "say": "ok", "cut": True},
        {"when": {"prompt": "Hang"}, "say": "ok", "delay_seconds": 60},
        {"say": "ok"},
    )
    results = lab.run(
        actor=asking("text = sys.stdin.read(); ask(text); ask(text)"),
        providers=providers,
        limits={"call_requests": 1, "call_seconds": 5},
        tasks=[task("cut", "Cut"), task("spent"), task("hang", "Hang")],
    )
    assert {found.task: found.cause for found in results.episodes}["spent"] == "limit"
    assert lab.json("replay", "latest")["exchanges"] == 3


def test_an_interrupted_call_is_passed_over_and_its_chain_goes_on_from_the_record(lab):
    actor = shell(f"if grep -q Roll; then {RANDOM} > dice; fi; cat dice; echo ok")
    results = lab.run(actor=actor, chain=True, tasks=[task("a", "Roll."), task("b")])
    forgery = Forgery(lab, "latest")
    (events,) = forgery.chains.values()
    events[1]["process"]["status"] = None
    forgery.results["episodes"][0] |= {"status": "error", "cause": "interrupted", "checks": {}}
    found = lab.json("replay", forgery.seal())
    assert found["not_replayable"] == [{"call": calls(results)[0].id, "reason": "it was interrupted"}]
    assert (found["calls"], found["identical_snapshots"]) == (1, 1)


def test_a_response_a_check_and_a_result_that_the_record_misstates_are_differences(lab):
    checks = [{"id": "c", "run": ["true"]}]
    results = lab.run(actor=shell("echo ok"), chain=True, tasks=[task(name, checks=checks) for name in "abc"])
    forgery = Forgery(lab, "latest")
    (events,) = forgery.chains.values()
    events[1]["stdout"] = forgery.put(b"better\n")
    events[5]["process"]["status"]["exit_code"] = 1
    forgery.results["episodes"][1] |= {"status": "failed", "checks": {"c": False}}
    forgery.results["episodes"][2]["status"] = "failed"
    found = lab.json("replay", forgery.seal(), exits=1)
    assert kinds(found) == list(
        zip((call.id for call in calls(results)), ("response", "check", "result"), strict=True)
    )


def test_only_the_content_of_volatile_files_is_passed_over(lab):
    volatile = f"mkdir -p .git __pycache__; {RANDOM} | tee .git/index > __pycache__/a.pyc"
    actor = shell(f"{volatile}; if grep -q More; then touch __pycache__/$({RANDOM}).pyc; fi; echo ok")
    results = lab.run(actor=actor, chain=True, tasks=[task("a"), task("b", "More.")])
    found = lab.json("replay", "latest", exits=1)
    assert (found["identical_snapshots"], found["equivalent_snapshots"]) == (0, 1)
    assert kinds(found) == [(calls(results)[1].id, "snapshot")]


def test_a_strangers_freeze_needs_trust_each_time(lab):
    lab.run(actor=shell("echo ok"))
    lab.scratch = lab.root / "elsewhere"
    assert lab.json("replay", "latest", "--trust")["ok"]
    assert "add --trust" in lab.cli("replay", "latest", exits=2)[1]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.long
def test_a_stopped_replay_leaves_nothing_that_clean_cannot_remove(lab, number):
    lab.run(actor=shell("sleep 2; echo ok"))
    with lab.start("replay", "latest") as process:
        until(lambda: any((lab.scratch / "runs").glob("*/*/*/*/started")))
        process.send_signal(number)
        process.communicate()
    assert process.returncode == (4 if number == signal.SIGTERM else -number)
    if number == signal.SIGKILL:
        assert [each["kind"] for each in lab.json("clean")["removed"]] == ["container", "folder"]
    assert leftovers(lab) == []
