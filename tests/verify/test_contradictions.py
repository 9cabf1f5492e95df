"""A bundle that contradicts itself is noticed, and an honest run on odd clocks is not refused."""

import shutil
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from sealrun.base.records import WITHHELD, now
from sealrun.evidence import keys
from sealrun.evidence.bundle import Run, run_id
from sealrun.evidence.journals.review_entries import Closed
from sealrun.verify.contradictions.run_record import record_contradictions
from sealrun.verify.contradictions.times import Times, stamp
from sealrun.wire.redaction.text import mark
from tests.support.forgery import Forgery
from tests.support.lab import Lab, asking, task

CHAIN = "default/only/1/t"
FREEZE = SimpleNamespace(replication=None, schedule=[0, 1])


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("honest"))
    checks = [{"id": "c", "run": ["true"], "seconds": 50}]
    limits = {"call_requests": 2, "output_mb": 1}
    lab.run(actor=asking(), providers=lab.script({"say": "ok"}), tasks=[task(checks=checks)], limits=limits)
    return lab


@pytest.fixture
def forgery(lab, honest):
    shutil.copytree(honest.store, lab.store)
    made = Forgery(lab, "latest")
    made.intent, made.receipt, made.check = made.chains[CHAIN]
    made.status, (made.exchange,) = made.receipt["process"]["status"], made.receipt["exchanges"]
    made.checked = made.check["process"]["status"]
    return made


def shift(*records, **delta):
    for record in records:
        key = "at" if "at" in record else "started"
        record[key] = (datetime.fromisoformat(record[key]) + timedelta(**delta)).isoformat()


def verdict(forgery):
    return forgery.lab.verify(forgery.seal())


PROBLEMS = {
    "before its intent": lambda f: shift(f.receipt, days=-30),
    "before the end of request 1": lambda f: shift(f.exchange, days=30),
    "of the 600 s allowed, and was not stopped": lambda f: f.status.update(seconds=1e300),
    "of the 50 s allowed": lambda f: f.checked.update(seconds=100),
    "met its deadline after": lambda f: f.checked.update(stopped="deadline"),
    "which no process can have": lambda f: f.checked.update(exit_code=256),
    "has no exit code": lambda f: f.checked.update(exit_code=None),
    "negative time or count": lambda f: f.status.update(seconds=-1),
    "none was dropped": lambda f: f.checked.update(stopped="output"),
    "are within the limit": lambda f: f.checked.update(stopped="output", stderr_dropped=1),
    "keeps at most": lambda f: f.receipt.update(stderr=f.put(b"x" * 2**21)),
    "the freeze names none": lambda f: f.status.update(stopped="lingered"),
    "check c: its receipt relaxes root": lambda f: f.check.update(relaxed=["root"]),
    "a report of tests": lambda f: f.check.update(report=f.put(b"<testsuite/>")),
    "cannot have changed 1 hidden": lambda f: f.check.update(hidden_changed=1),
    "3 requests were forwarded": lambda f: f.receipt.update(exchanges=[f.exchange] * 3),
    "9 s of retries": lambda f: f.intent.update(retry_seconds=9),
    "waited 5 s": lambda f: f.exchange.update(wait_seconds=5),
    "no time zone": lambda f: f.exchange.update(started="2020-01-01T00:00:00"),
    "reached no provider": lambda f: f.exchange.update(unsent=True),
    "from before a redaction": lambda f: f.exchange.update(original_bytes=[1, 1]),
    "no supervisor started": lambda f: f.intent.update(host="elsewhere"),
    "never made": lambda f: f.starts[0].append(recovery(f, "default/only/1/t/9.9")),
}


def recovery(forgery, call):
    return {"kind": "recovered", "at": forgery.starts[0][0]["at"], "call": call, "action": "adopted"}


@pytest.mark.engine
@pytest.mark.parametrize("words", PROBLEMS)
def test_what_no_honest_run_records_is_a_problem(forgery, words):
    PROBLEMS[words](forgery)
    assert words in forgery.problems()


@pytest.mark.engine
@pytest.mark.parametrize(("minutes", "warnings"), [(8 * 60, 0), (-1, 0), (-60, 1)])
def test_a_machine_that_slept_or_whose_clock_was_set_verifies(forgery, minutes, warnings):
    shift(forgery.receipt, forgery.check, minutes=minutes)
    found = verdict(forgery)
    assert (found.problems, len(found.warnings)) == ((), warnings)


@pytest.mark.engine
def test_a_call_that_was_adopted_after_a_reboot_with_a_dead_clock_is_only_a_warning(forgery):
    forgery.starts[0].append(recovery(forgery, forgery.receipt["call"]))
    shift(forgery.receipt, forgery.check, days=-9000)
    found = verdict(forgery)
    assert (found.problems, len(found.warnings)) == ((), 1)


@pytest.mark.engine
@pytest.mark.parametrize("hosts", [("one", "two"), (mark("identity"),) * 2])
def test_another_machines_clock_may_be_hours_behind(forgery, hosts):
    forgery.starts = [[forgery.starts[0][0] | {"host": host}] for host in hosts]
    forgery.intent["host"] = hosts[0]
    shift(forgery.starts[1][0], forgery.check, hours=-9)
    found = verdict(forgery)
    assert (found.problems, found.warnings) == ((), ())


@pytest.mark.engine
def test_an_overrun_is_excused_by_the_gateways_waits_or_a_suspended_machine(forgery):
    forgery.status["seconds"] = 700
    shift(forgery.receipt, forgery.check, seconds=700)
    (warning,) = verdict(forgery).warnings
    assert "its machine was suspended" in warning
    forgery.receipt["exchanges"].insert(0, forgery.exchange | {"withheld": "repeated", "wait_seconds": 100})
    found = verdict(forgery)
    assert not any("not stopped" in text for text in found.problems + found.warnings)


def test_a_review_cannot_come_before_what_it_judges():
    closed, times = Closed(at=now(), outcome=WITHHELD), Times(now(), [])
    assert not list(times.of_review("review 1", stamp("the run", now() + timedelta(hours=9)), [closed]))
    (found,) = times.of_review("review 1", stamp("the run", now() + timedelta(days=2)), [closed])
    assert "2 days, 0:00:00 before the run" in found.text


def contradictions(ordinal, earlier=(), trials=(), **more):
    ids = {"earlier": earlier, "earlier_trials": trials}
    named = {key: tuple(run_id(WITHHELD, n) for n in numbers) for key, numbers in ids.items()}
    own = {"id": run_id(WITHHELD, ordinal), "study": "s", "freeze": WITHHELD, "created": now()}
    return " ".join(record_contradictions(Run(ordinal=ordinal, **own, **named, **more), FREEZE))


def test_a_run_names_every_run_before_it():
    assert contradictions(3, earlier=[2], trials=[1]) == ""
    # The store had pulled a later run.
    assert contradictions(1, earlier=[2]) == ""
    assert "leaves out 1 earlier run" in contradictions(3, earlier=[1, 4])
    assert "leaves out 999,999,999,999" in contradictions(10**12)
    assert "names itself" in contradictions(1, earlier=[1])
    assert "twice" in contradictions(2, earlier=[1], trials=[1])
    assert "replicates" in contradictions(1, replicates=WITHHELD)
    assert "blocks of the schedule" in contradictions(1, trial=(0, 2))


def test_an_earlier_run_whose_record_is_damaged_is_named_too(lab):
    catalog = lab.catalog
    catalog.backend.create(keys.run_record(run_id(WITHHELD, 1)), b"torn")
    catalog.claim_run("s", WITHHELD, catalog.runs(), [])
    (run,) = catalog.runs()
    assert (run.ordinal, list(record_contradictions(run, FREEZE))) == (2, [])
