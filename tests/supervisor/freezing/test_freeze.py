import subprocess

import pytest

from sealrun.api.runs import resume
from sealrun.base.bundled import this_build
from sealrun.base.records import digest_of
from sealrun.errors import InputError, NotReadyError
from sealrun.scoring.results import results as recomputed
from sealrun.study.loader import load_study
from sealrun.supervisor.consent import Consent
from sealrun.supervisor.machine import open_machine
from sealrun.supervisor.running.run_choice import choose_run
from sealrun.supervisor.running.seal import seal
from tests.support.lab import CODEX, LabContext, asking, calls, shell, task

pytestmark = pytest.mark.engine


def open_a_run(lab):
    with open_machine(lab.settings, print) as machine:
        return choose_run(machine, load_study(lab.study), new=False)


def test_the_freeze_pins_what_was_really_used(lab):
    lab.write(actor=CODEX, providers=lab.script({"say": "ok"}))
    git = ["git", "-C", lab.study, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for words in (["init"], ["add", "."], ["commit", "-m", "study"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    lab.file("note", "not committed")
    freeze = open_a_run(lab).study.freeze
    tool = freeze.launches["only"].tool
    (binary, *_) = lab.settings.cache.glob(f"tools/{tool.package_digest[7:]}*/**/{tool.binary}")
    assert (tool.version, tool.binary_digest) == ("0.162.0", digest_of(binary.read_bytes()))
    assert freeze.git.commit == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert (freeze.git.dirty, freeze.sealrun) == (True, this_build())


def test_the_same_inputs_share_a_freeze_and_list_each_others_runs(lab):
    first = lab.run(actor=shell("echo ok"))
    second = lab.run()
    other = lab.run(actor=shell("echo  ok"))
    assert (second.freeze, second.run, second.earlier_runs) == (
        first.freeze,
        first.run[:-1] + "2",
        (first.run,),
    )
    assert other.freeze != first.freeze
    assert other.earlier_runs == ()


def test_an_open_run_keeps_to_its_frozen_copy(lab):
    lab.file("workspace/notes/a.txt", "ok")
    lab.write(actor=shell("cat notes/a.txt"), files="workspace")
    evidence = open_a_run(lab)
    lab.file("workspace/notes/a.txt", "changed")
    with pytest.raises(InputError, match=r"workspace/notes/a\.txt"):
        lab.attempt()
    lab.scratch = lab.root / "another machine"
    with pytest.raises(InputError, match="--trust"):
        resume(LabContext(lab), evidence, None, Consent())
    ended = resume(LabContext(lab), evidence, None, Consent(trust=True))
    assert calls(ended.document)[0].response == "ok"


def test_new_leaves_an_open_run_alone(lab):
    lab.write(actor=shell("echo ok"))
    left = open_a_run(lab).run.id
    assert lab.attempt(new=True).document.earlier_runs == (left,)
    assert lab.catalog.is_open(left)


def test_a_private_input_is_named_only_by_a_salted_commitment(lab):
    lab.file("prompt.txt", "ok")
    private = {"id": "t", "prompt_file": "prompt.txt", "checks": task()["checks"]}
    results = lab.run(actor=shell("cat"), tasks=[private], private=["prompt.txt"])
    assert results.episodes[0].status == "passed"
    assert digest_of(b"ok").encode() not in lab.read(results.freeze)
    assert lab.run().freeze == results.freeze


def test_a_second_sealer_writes_the_same_bundle(lab):
    results = lab.run(actor=shell("echo ok"), repetitions=2)
    for path in lab.store.glob("runs/*/seals/*"):
        path.unlink()
    evidence = lab.catalog.find(results.run)
    assert seal(lab.catalog, evidence, recomputed(evidence)) == results.bundle


def test_a_missing_key_stops_the_run_before_anything_is_stored(lab):
    providers = {"main": {"base_url": "http://127.0.0.1:9/v1", "key_env": "SEALRUN_TEST_UNSET"}}
    lab.write(actor=asking(), providers=providers)
    with pytest.raises(NotReadyError, match="SEALRUN_TEST_UNSET is not set"):
        lab.attempt()
    assert not lab.store.exists()


def test_a_damaged_store_does_not_block_the_study_or_hide_the_damage(lab):
    first = lab.run(actor=shell("echo ok"))
    for path in [*lab.store.glob("studies/*/packs/*"), *lab.store.glob("runs/*/run.json")]:
        path.unlink()
    assert lab.run().run != first.run
    assert list(lab.json("list")["damaged"]) == [first.run]
