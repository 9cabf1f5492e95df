import json
import signal

import pytest

from sealrun.base.bundled import folder
from sealrun.evidence.journals.entries import Receipt
from tests.support.crashes import captures, cut_power, files, holding, kill, left, remove_containers
from tests.support.lab import CODEX, Lab, calls, outcomes, shell, task, until
from tests.support.upstream import USAGE, says

pytestmark = pytest.mark.engine

DIARY = ["ok a", "ok ab", "ok abc"]


def responses(results):
    return [call.response.strip() for call in calls(results)]


def statuses(document):
    return [episode["status"] for episode in document["episodes"]]


def receipts(evidence):
    events = (event for chain in evidence.study.chains for event in evidence.journal(chain).events)
    return [event for event in events if isinstance(event, Receipt)]


def test_a_crash_loses_nothing_and_leaves_a_second_study_alone(lab):
    other = Lab(lab.root)
    other.study, other.store = lab.root / "other-study", lab.root / "other-store"
    with holding(lab) as held, holding(other, 1) as beside:
        neighbour = beside.start(name="other", tasks=[task()])
        theirs = left(other)
        held.crash()
        folder = held.let_finish()
        assert len(left(lab)) == 1
        # The gateway removes its socket a moment after the call has ended.
        until(lambda: not (folder / "io/gateway").exists())

        before = files(lab.store), left(lab), captures(lab, "*")
        assert b"only/1/b" in lab.cli("resume", "latest", "--dry-run")[0]
        assert (files(lab.store), left(lab), captures(lab, "*")) == before

        results = lab.run()
        assert (responses(results), held.prompts, left(lab)) == (DIARY, ["a", "b", "c"], [])
        totals = results.arms["only"]
        assert (totals.calls, totals.requests, totals.usage.input) == (3, 3, 3 * USAGE["input"])
        assert (totals.usage_missing, totals.seconds_missing) == (0, 0)
        assert [entry.kind for entry in results.lineage] == ["started", "started", "recovered"]

        assert left(other) == theirs != []
        beside.release.set()
        assert statuses(json.loads(neighbour.communicate()[0])) == ["passed"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
@pytest.mark.parametrize("twice", [False, True], ids=["once", "twice"])
@pytest.mark.long
def test_a_signal_pauses_the_run_and_loses_nothing(lab, number, twice):
    with holding(lab) as held:
        process = held.start()
        process.send_signal(number)
        next(line for line in process.stderr if b"nothing new" in line)
        if twice:
            process.send_signal(number)
        else:
            held.release.set()
        stdout, stderr = process.communicate(timeout=60)
        document = json.loads(stdout)
        assert (process.returncode, document["state"]) == (4, "open")
        assert statuses(document) == ["passed", "pending" if twice else "passed", "pending"]
        assert f"sealrun resume {document['run']}" in stderr.decode()
        assert b"Traceback" not in stderr
        assert held.prompts == ["a", "b"]

        held.release.set()
        results = lab.run()
        assert (responses(results), held.prompts, left(lab)) == (DIARY, ["a", "b", "c"], [])
        assert "paused" in [entry.kind for entry in results.lineage]


def test_a_run_can_be_shown_but_not_joined_while_it_is_supervised(lab):
    with holding(lab) as held:
        process = held.start()
        assert statuses(lab.json("show", "latest")) == ["passed", "pending", "pending"]
        for command in (("run", lab.study), ("resume", "latest")):
            assert "Another supervisor" in lab.cli(*command, exits=3)[1]
        held.release.set()
        assert statuses(json.loads(process.communicate()[0])) == ["passed"] * 3
        assert held.prompts == ["a", "b", "c"]


def test_special_files_and_links_are_listed_and_never_followed(lab):
    secret = lab.root / "secret"
    secret.write_text("ok")
    make = f"mkfifo pipe; ln -s nowhere dangling; ln -s {secret} out; ln -s / top"
    checks = [{"id": name, "file": name, "contains": "ok"} for name in ("pipe", "dangling", "out")]
    results = lab.run(actor=shell(make), tasks=[task(checks=checks)])
    assert results.episodes[0].checks == {"pipe": False, "dangling": False, "out": False}
    copy = lab.root / "copy"
    _, stderr = lab.cli("checkout", "latest", calls(results)[0].workspace, copy)
    assert "pipe is a special file" in stderr
    links = {path.name: str(path.readlink()) for path in copy.iterdir()}
    assert links == {"dangling": "nowhere", "out": str(secret), "top": "/"}


@pytest.mark.long
def test_codex_killed_after_its_turn_is_reconstructed_and_its_conversation_goes_on(lab):
    check = {"id": "said", "response_contains": "plum", "correction": "Name a fruit."}
    with holding(lab, 1) as held:
        held.reply = lambda request: says(request, "plum" if b"Name a fruit." in request.raw else "Which?")
        held.crash(actor=CODEX, tasks=[task(checks=[check])])
        call = held.let_finish()
        until((call / "spool/closed").exists)
        # What a power cut just before the last writes of the init and of the gateway leaves.
        remove_containers(lab)
        (call / "io/status").unlink()
        (call / "spool/closed").unlink()
        results = lab.run()

    first, second = calls(results)
    assert outcomes(results) == {"t": ("passed", None)}
    assert (first.reconstructed, first.response, first.usage.input) == (True, "Which?", USAGE["input"])
    assert (first.exit_code, first.seconds) == (None, None)
    assert (second.reconstructed, second.exit_code, second.bound) == (False, 0, True)
    assert second.conversation == first.conversation is not None
    assert second.workspace_before == first.workspace
    _, resumed = held.upstream.requests
    assert b"Which?" in resumed.raw


@pytest.mark.long
def test_codex_killed_in_its_turn_is_interrupted_and_not_called_again(lab):
    with holding(lab, 1) as held:
        process = held.start(actor=CODEX, tasks=[task("cut"), task("next")])
        cut_power(lab, process)
        results = lab.run()

    assert outcomes(results) == {"cut": ("error", "interrupted"), "next": ("passed", None)}
    cut, _ = calls(results)
    assert (cut.reconstructed, cut.exit_code, cut.seconds, cut.requests) == (False, None, None, 1)
    assert b"thread.started" in lab.read(cut.stdout)
    assert len(held.upstream.requests) == 2


@pytest.mark.long
def test_the_retention_demo_killed_after_8_calls_ends_with_33_complete_receipts(lab):
    def stored():
        return receipts(lab.catalog.find("latest")) if lab.catalog.runs() else []

    process = lab.start("demo")
    # Counting keys is cheap, where reading them 50 times a second would slow the run.
    until(lambda: len(list(lab.store.glob("runs/*/chains/*/*"))) >= 16 and len(stored()) >= 8, 300)
    kill(process)
    before = stored()
    assert 8 <= len(before) < 33

    lab.study = folder("manifests") / "retention"
    results = lab.run()
    after = stored()
    assert len(after) == len({receipt.call for receipt in after}) == 33
    assert all(receipt in after for receipt in before)
    assert {(call.exit_code, call.bound, call.reconstructed) for call in calls(results)} == {(0, True, False)}
    assert all(call.usage and call.seconds and call.workspace for call in calls(results))
    assert {receipt.gateway for receipt in after} == {"closed"}
    assert (results.arms["A"].calls, results.arms["B"].calls, left(lab)) == (21, 12, [])
