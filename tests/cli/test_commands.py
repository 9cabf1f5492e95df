import os
import subprocess

import pytest

from sealrun.study.loader import load_study
from tests.support.lab import Lab, shell, task


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    """A store with two runs, read with no engine."""
    lab = Lab(tmp_path_factory.mktemp("sealed é"))
    lab.write(actor=shell(r"printf 'ok\377'; mkfifo pipe; echo kept > file"), question="[red]\x1b[2J?")
    lab.first, lab.second = lab.run(), lab.run()
    lab.env["DOCKER_HOST"] = f"unix://{lab.root}/no-engine"
    return lab


def test_plan_needs_no_engine_and_writes_nothing(lab):
    lab.env["DOCKER_HOST"] = f"unix://{lab.root}/no-engine"
    lab.write(actor=shell("true"), arms={"a": {}, "b": {}}, tasks=[task("x"), task("y")], repetitions=3)
    assert b"12 episodes in 6 blocks; at most 12 calls" in lab.cli("plan", lab.study)[0]
    assert "Docker" in lab.cli("run", lab.study, exits=3)[1]
    assert not lab.store.exists()


def test_a_bad_manifest_exits_2_with_every_error(lab):
    lab.write(actor=shell("true"), repetitons=5, tasks=[{"id": "t", "prompt": "Go."}])
    stdout, stderr = lab.cli("run", lab.study, "--json", exits=2)
    assert (stdout, stderr.count("study.yaml:")) == (b"", 2)


@pytest.mark.engine
def test_a_stdin_that_never_closes_has_no_effect(lab):
    lab.write(actor=shell("cat; echo ok"))
    with lab.start("run", lab.study, stdin=subprocess.PIPE) as process:
        assert process.wait(300) == 0


@pytest.mark.engine
def test_every_form_of_reference_finds_its_run(sealed):
    first, second = sealed.first, sealed.second
    for ref, wanted in {
        "latest": second,
        first.run: first,
        first.bundle: first,
        first.bundle[7:17]: first,
    }.items():
        assert sealed.catalog.find(ref).bundle_digest == wanted.bundle
    assert second.run in sealed.cli("show", first.run[:12], exits=2)[1]
    assert "sealrun list" in sealed.cli("verify", "nothing", exits=2)[1]
    assert "no export at ../nothing" in sealed.cli("verify", "../nothing", exits=2)[1]
    assert [run["bundle"] for run in sealed.json("list")["runs"]] == [first.bundle, second.bundle]


@pytest.mark.engine
def test_show_gives_what_run_gave_and_prints_text_as_text(sealed):
    assert sealed.json("show", "latest").items() >= sealed.second.model_dump(mode="json").items()
    assert rb"[red]\x1b[2J?" in sealed.cli("show", "latest")[0]


@pytest.mark.engine
def test_cat_and_checkout_give_exact_bytes(sealed, tmp_path):
    call = sealed.second.episodes[0].calls[0]
    assert (sealed.cli("cat", "latest", call.stdout)[0], call.response) == (b"ok\xff", "ok\ufffd")
    assert "pipe is a special file" in sealed.cli("checkout", "latest", call.workspace, tmp_path)[1]
    assert (os.listdir(tmp_path), (tmp_path / "file").read_text()) == (["file"], "kept\n")
    assert "new or empty" in sealed.cli("checkout", "latest", call.workspace, tmp_path, exits=2)[1]
    assert "not a snapshot" in sealed.cli("checkout", "latest", call.stdout, tmp_path / "x", exits=2)[1]
    assert "not a digest" in sealed.cli("cat", "latest", "stdout", exits=2)[1]


@pytest.mark.parametrize("template", ["quickstart", "retention", "memory-pilot"])
def test_init_writes_a_study_that_loads_and_never_overwrites(lab, template):
    lab.cli("init", lab.study, "--template", template)
    assert load_study(lab.study).manifest.name == template
    assert "in use" in lab.cli("init", lab.study, exits=2)[1]
