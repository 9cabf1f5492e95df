"""A verdict and a publication are the same on one core as on several."""

import json
import os
import shutil
import sys

import pytest

from benchmarks.support.synthetic import big_run
from sealrun.verify.bundle import verify_evidence
from tests.support.forgery import Forgery

pytestmark = [
    pytest.mark.engine,
    pytest.mark.skipif(
        sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores, on Linux"
    ),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("many") / "store"
    big_run(path, 60)
    return path


@pytest.fixture
def forgery(lab, store):
    shutil.copytree(store, lab.store)
    return Forgery(lab, "latest")


def same_on_any_cores(lab, *words):
    def output(cores):
        with lab.start(*words, "--json", "-v", preexec_fn=lambda: os.sched_setaffinity(0, cores)) as process:
            return process.communicate()

    every = os.sched_getaffinity(0)
    (alone, alone_log), (shared, shared_log) = output([min(every)]), output(every)
    assert (b"did their work" in alone_log, b"did their work" in shared_log) == (False, True)
    assert alone == shared
    return json.loads(shared)


def test_an_honest_bundle(lab, forgery):
    verdict = same_on_any_cores(lab, "verify", "latest")
    assert (verdict["ok"], verdict["episodes"], verdict["warnings"]) == (True, 60, [])
    assert verdict["objects"] == lab.verify().objects > 4 * 60


def test_an_exchange_that_the_last_chain_copied_from_the_first(lab, forgery):
    first, *_, last = forgery.chains.values()
    last[1]["exchanges"] = first[1]["exchanges"]
    problems = same_on_any_cores(lab, "verify", forgery.seal())["problems"]
    assert f"{last[1]['call']}: request 1 is a copy of one that {first[1]['call']} made" in problems


def test_an_object_that_two_distant_chains_lack_is_reported_once(lab, forgery):
    first, *_, last = forgery.chains.values()
    first[1]["stderr"] = last[1]["stderr"] = "sha256:" + "1" * 64
    problems = same_on_any_cores(lab, "verify", forgery.seal())["problems"]
    assert sum(each.startswith("stderr of call") for each in problems) == 1


def test_a_recovered_call_that_was_made_is_told_from_one_that_was_not(lab, forgery):
    *_, last = forgery.chains.values()
    for call in (last[1]["call"], "nobody/1.1"):
        forgery.starts[0].append(
            {"kind": "recovered", "at": last[1]["at"], "call": call, "action": "adopted"}
        )
    problems = same_on_any_cores(lab, "verify", forgery.seal())["problems"]
    assert problems == ["lineage: it recovers the call nobody/1.1, which was never made"]


def test_a_publication(lab, forgery):
    published = same_on_any_cores(lab, "publish", "latest", "--pattern", "the helper")["bundle"]
    assert lab.json("verify", published, "--original", "latest")["derived"]
    assert b"the helper" not in lab.cli("show", published, "--json")[0]


def test_damage_since_an_earlier_read_is_seen(lab, forgery):
    evidence = lab.catalog.find("latest")
    assert verify_evidence(evidence).ok
    receipt = evidence.journal(evidence.study.chains[-1]).events[1]
    pack, number = evidence.objects._first[receipt.stdout]
    path = lab.store / pack.key
    data = bytearray(path.read_bytes())
    data[pack.row(number).offset + pack.row(number).length - 1] ^= 1
    evidence.objects.read(receipt.stdout)
    path.chmod(0o644)
    path.write_bytes(data)
    assert f"Object {receipt.stdout} is damaged" in verify_evidence(evidence).problems[0]
