import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from sealrun.runtime.engine.container import PID_LABEL, PROBE_LABELS, Container
from sealrun.runtime.engine.docker_engine import Engine, probe_name
from sealrun.store.backends.local import STAGING, LocalBackend
from sealrun.supervisor.calls.scratch import RunFolder, Scratch
from tests.support.crashes import files, holding, kill, left
from tests.support.lab import Lab, calls, shell

pytestmark = [pytest.mark.engine, pytest.mark.long]


def removed(document):
    """Apart from probes, which belong to no store, so that any crash on this machine may have left one."""
    return {item["name"] for item in document["removed"] if not item["name"].startswith("sealrun-probe-")}


def reasons(document):
    return [item["reason"] for item in document["kept"]]


def leave_behind(lab, call):
    """What a crash between a call's receipt and its removal leaves."""
    evidence = lab.catalog.find("latest")
    folder = RunFolder(Scratch(lab.scratch), evidence.run.id, evidence.run_digest)
    paths = folder.paths(evidence.study.chains[0].id, call)
    paths.create()
    paths.started.touch()
    with closing(Engine.connect()) as engine:
        container = Container(evidence.study.freeze.image.id, ("true",), folder.labels)
        assert engine.start(folder.container(call), container) is None
    return folder, paths


def test_a_supervised_run_and_a_call_with_no_receipt_are_kept(lab):
    with holding(lab) as held:
        process = held.start()
        (open_call,) = left(lab)
        first = lab.json("show", "latest")["episodes"][0]["calls"][0]["id"]
        folder, paths = leave_behind(lab, first)
        cleaned = lab.json("clean")
        assert (removed(cleaned), reasons(cleaned), len(left(lab))) == (set(), ["supervised"], 2)

        kill(process)
        held.let_finish()
        stdout, stderr = lab.cli("clean", "--store", lab.store)
        assert folder.container(first) in stdout.decode()
        assert f"Store it with: sealrun resume {folder.run} --store {lab.store}" in stderr
        assert (left(lab), paths.root.exists()) == ([open_call], False)

        assert [call.response for call in calls(lab.run())] == ["ok a\n", "ok ab\n", "ok abc\n"]
        assert held.prompts == ["a", "b", "c"]


def test_an_older_copy_of_the_store_removes_nothing_that_it_does_not_hold(lab):
    copy = Lab(lab.root)
    copy.store = lab.root / "copy"
    with holding(lab) as held:
        held.crash()
        capture = held.let_finish()
        shutil.copytree(lab.store, copy.store)
        max(copy.store.glob("runs/*/chains/*/*")).unlink()
        cleaned = copy.json("clean")
        assert (removed(cleaned), reasons(cleaned)) == (set(), ["unknown", "unknown"])
        assert (capture.parent / "workspace/diary").read_text() == "ab"
        assert len(left(lab)) == 1


def test_a_sealed_runs_leftovers_go_but_only_by_its_own_store_and_not_in_a_dry_run(lab):
    other = Lab(lab.root)
    other.store = lab.root / "other-store"
    (call,) = calls(lab.run(actor=shell("echo ok")))
    assert other.run().run == lab.catalog.find("latest").run.id
    folder, _ = leave_behind(lab, call.id)
    before = files(lab.store, lab.scratch), left(lab)

    assert removed(other.json("clean")) == set()
    planned = lab.json("clean", "--dry-run")
    assert {folder.container(call.id), str(folder.root)} <= removed(planned)
    assert (files(lab.store, lab.scratch), left(lab)) == before

    assert removed(lab.json("clean")) == removed(planned)
    assert (left(lab), folder.root.exists()) == ([], False)
    assert lab.verify().problems == ()


def test_a_staged_file_goes_only_once_its_writer_is_dead(lab):
    backend = LocalBackend(lab.store)
    writer = (
        "import sys; from sealrun.store.backends.local import LocalBackend; LocalBackend(sys.argv[1]).stage()"
    )
    subprocess.run([sys.executable, "-c", writer, lab.store], check=True)
    (stale,) = (lab.store / STAGING).iterdir()
    with backend.stage() as staged:
        staged.append(b"in use")
        assert (backend.sweep(remove=False), stale.exists()) == ([stale], True)
        assert (removed(lab.json("clean")), stale.exists()) == ({str(stale)}, False)
        assert backend.create_from("key", staged)
    assert backend.read("key") == b"in use"


def test_a_probe_goes_only_if_its_process_on_this_machine_is_dead(lab):
    lab.run(actor=shell("echo ok"))
    image = lab.catalog.find("latest").study.freeze.image.id
    # It lives until the containers have started, or another test's run could remove one too early.
    owner = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    dead = {**PROBE_LABELS, PID_LABEL: str(owner.pid)}
    labels = [dead, PROBE_LABELS, dead | {"sealrun.machine": "elsewhere"}]
    names = [probe_name() for _ in labels]
    with owner, closing(Engine.connect()) as engine:
        try:
            for name, given in zip(names, labels, strict=True):
                assert engine.start(name, Container(image, ("true",), given)) is None
            owner.communicate()
            lab.cli("clean")
            assert [engine.state(name) is not None for name in names] == [False, True, True]
        finally:
            for name in names:
                engine.remove(name)
