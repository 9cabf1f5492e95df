"""A Dask cluster gives the results of a local run, and repeats no call when a worker dies."""

import json
import signal
import threading
import time
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from sealrun.api import runs
from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Allowance
from sealrun.scoring.document import CallResult
from sealrun.store.backends.interface import StoreUnavailableError
from sealrun.study.loader import load_study
from sealrun.study.manifest.limits import Limits
from sealrun.supervisor.budget.allotments import Allotments
from sealrun.supervisor.calls.scratch import Scratch
from sealrun.supervisor.distributed import claims, worker
from sealrun.supervisor.running import chain_runner
from tests.support.cluster import cluster, scores, write_diaries
from tests.support.crashes import holding, kill, left
from tests.support.lab import LabContext, asking, outcomes, shell, task, until
from tests.support.upstream import says


def assert_others_are_refused(lab, address):
    def refusal(*words):
        return lab.cli(*words, exits=3)[1]

    lab.env["LAB_KEY"] = "second"
    said = [refusal("run", lab.study, "--shard", "2/2")]
    lab.env["SEALRUN_SCRATCH"] = str(lab.root / "elsewhere")
    said += [refusal("run", lab.study, *more) for more in ((), ("--cluster", address))]
    said.append(refusal("retry", "latest"))
    del lab.env["SEALRUN_SCRATCH"]
    assert all("Another command is coordinating" in each for each in said)
    assert list(lab.store.glob("runs/*/split.json")) == []


@pytest.mark.engine
@pytest.mark.long
def test_a_worker_is_killed_midway_and_no_call_is_repeated(lab, upstream):
    release, victims = threading.Event(), []

    def answer(request):
        if len(upstream.requests) >= 7 and not victims:
            victims.append(int(request.headers["authorization"][-1]))
            release.wait(120)
        return says(request)

    upstream.answer = answer
    write_diaries(lab, upstream, calls=16, budget=40)
    with cluster(lab, {"LAB_KEY": "worker-0"}, {"LAB_KEY": "worker-1"}) as (address, workers, _):
        with lab.start("run", lab.study, "--cluster", address, "--json") as coordinator:
            try:
                until(lambda: victims or coordinator.poll() is not None)
                assert_others_are_refused(lab, address)
                for victim in victims:
                    kill(workers[victim])
            finally:
                release.set()
            out, err = coordinator.communicate(timeout=200)
        assert coordinator.returncode == 0, err.decode()
    spread = json.loads(out)
    assert (len(upstream.requests), lab.verify().problems, left(lab)) == (16, (), [])
    assert {request.headers["authorization"][-8:] for request in upstream.requests} == {
        "worker-0",
        "worker-1",
    }
    assert [moment["detail"][:7] for moment in spread["lineage"] if moment["kind"] == "recovered"] == [
        "adopted"
    ]
    lab.env["LAB_KEY"] = "local"
    assert scores(lab.json("run", lab.study)) == scores(spread)


@pytest.mark.engine
@pytest.mark.long
def test_a_worker_without_the_key_pauses_the_run_and_the_budget_holds(lab, upstream):
    providers = {"main": {"base_url": upstream.base_url, "key_env": "LAB_KEY"}}
    lab.env["LAB_KEY"] = "the-coordinators"
    lab.write(actor=asking(), providers=providers, repetitions=6, budget={"requests": 4})
    with cluster(lab, {}) as (address, *_):
        assert "LAB_KEY is not set" in lab.cli("run", lab.study, "--cluster", address, exits=4)[1]
    assert upstream.requests == []
    with cluster(lab, {"LAB_KEY": "k"}, {"LAB_KEY": "k"}) as (address, *_):
        assert "budget of requests" in lab.cli("run", lab.study, "--cluster", address, exits=4)[1]
    assert len(upstream.requests) == 4


@pytest.mark.engine
@pytest.mark.long
def test_a_worker_on_another_machine_leaves_an_open_call_until_it_expires(lab, monkeypatch):
    with holding(lab, hold=1) as held:
        held.crash(
            tasks=[task("p", "p")],
            arms={"a": {}, "b": {}},
            schedule={"concurrency": 1},
            limits={"call_seconds": 60},
        )
        evidence = lab.catalog.find("latest")
        order = worker.Order("token", str(lab.store), evidence.run.id, evidence.run_digest)
        monkeypatch.setenv("SEALRUN_SCRATCH", str(lab.root / "elsewhere"))
        assert worker.run_block(order, 0, {}).host == Scratch(lab.scratch).host != worker.host()
        assert held.prompts == ["p"]
        monkeypatch.setattr(claims, "GRACE_SECONDS", -600)
        assert worker.run_block(order, 0, {}) is None
        worker.release("token")
        assert held.prompts == ["p", "p"]
    ended = [(episode["status"], episode["cause"]) for episode in lab.json("show", "latest")["episodes"]]
    assert ended == [("error", "interrupted"), ("passed", None)]


@pytest.mark.engine
@pytest.mark.long
def test_a_check_in_the_container_goes_back_to_its_machine_however_late(lab, monkeypatch):
    lab.write(
        actor=shell("touch /tmp/x"),
        tasks=[task(checks=[{"id": "c", "in": "container", "run": ["ls", "/tmp/x"]}])],
    )
    with monkeypatch.context() as patch:
        patch.setattr(chain_runner, "run_check", Mock(side_effect=NotReadyError("Stopped.")))
        assert lab.attempt().pause == "Stopped."
    monkeypatch.setattr(claims, "GRACE_SECONDS", -100_000)
    others = [{"SEALRUN_SCRATCH": str(lab.root / name)} for name in ("second", "third")]
    with cluster(lab, others[0], {}, others[1]) as (address, *_):
        ended = runs.run(LabContext(lab), load_study(lab.study), scheduler=address)
    assert outcomes(ended.document) == {"t": ("passed", None)}


@pytest.mark.engine
@pytest.mark.long
def test_a_worker_that_joins_after_a_pause_starts_no_call(lab, upstream):
    release = threading.Event()
    upstream.answer = lambda request: release.wait(120) and says(request)
    write_diaries(lab, upstream, calls=8, budget=None)
    with (
        cluster(lab, {"LAB_KEY": "first"}) as (address, _, add),
        lab.start("run", lab.study, "--cluster", address) as coordinator,
    ):
        try:
            until(lambda: upstream.requests)
            coordinator.send_signal(signal.SIGTERM)
            next(line for line in coordinator.stderr if b"nothing new" in line)
            add({"LAB_KEY": "late"})
            next(line for line in coordinator.stderr if b"has 2 workers" in line)
            # Long enough for the pause to be told again.
            time.sleep(5)
        finally:
            release.set()
        coordinator.communicate(timeout=200)
    keys = [request.headers["authorization"].split()[1] for request in upstream.requests]
    # The late one may have begun a call before it heard, but no second one.
    assert (coordinator.returncode, keys.count("first"), keys.count("late") <= 1) == (4, 1, True)


@pytest.mark.engine
@pytest.mark.parametrize(("moves_on", "failures"), [(True, 6), (False, 3)])
def test_a_worker_waits_anew_for_the_store_once_its_block_has_moved_on(lab, monkeypatch, moves_on, failures):
    lab.write(actor=shell("echo ok"), budget={"requests": 1})
    with monkeypatch.context() as patch:
        patch.setattr(chain_runner.ChainRunner, "run", Mock(side_effect=NotReadyError("Stopped.")))
        lab.attempt()
    evidence, clock, tries = lab.catalog.find("latest"), [0], []

    def fail(self, part, statuses):
        """Each try takes two thirds of the worker's patience."""
        if len(tries) == 6:
            return
        tries.append(part)
        clock[0] += worker.STORE_PATIENCE_SECONDS * 2 / 3
        if moves_on:
            statuses.clear()
        raise StoreUnavailableError("No store.")

    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=lambda: clock[0], sleep=lambda _: None))
    monkeypatch.setattr(worker.Worker, "_work", fail)
    monkeypatch.setenv("SEALRUN_SCRATCH", str(lab.scratch))
    order = worker.Order(f"outages-{moves_on}", str(lab.store), evidence.run.id, evidence.run_digest)
    answer = worker.run_block(order, 0, {})
    worker.release(order.token)
    assert (answer, len(tries)) == (None if moves_on else "a worker cannot go on: No store.", failures)


def block(requests=0, done=False, allowed=None):
    call = CallResult.model_construct(requests=requests, usage=None, seconds=1, cost=None)
    episodes = [SimpleNamespace(calls=[call] if requests else [])]
    intent = allowed and SimpleNamespace(allowance=Allowance(requests=allowed))
    return [
        SimpleNamespace(is_reused=False, episodes=episodes, next_step=None if done else "a call", open=intent)
    ]


def test_an_open_call_keeps_its_allowance_and_is_always_handed_out():
    allotments = Allotments({"requests": 10}, Limits())
    for position, statuses in enumerate([block(6, done=True), block(allowed=4), block()]):
        allotments.settle(position, statuses)
    assert (allotments.allot(2, 1), allotments.allot(1, 1)) == (None, {"requests": 4})


def test_blocks_in_progress_are_never_allotted_more_than_is_left():
    allotments = Allotments({"requests": 30}, Limits())
    for position in range(5):
        allotments.settle(position, block())
    assert (allotments.allot(0, 3), allotments.allot(1, 2)) == ({"requests": 30}, None)
    allotments.settle(0, block(5, done=True))
    assert [allotments.allot(n, 4 - n) for n in (1, 2, 3)] == [{"requests": 10}, {"requests": 10}, None]
    allotments.settle(1, block(10, done=True))
    allotments.settle(2, block(9, done=True))
    assert allotments.allot(3, 2) is None
    assert "no room" in allotments.refusal
