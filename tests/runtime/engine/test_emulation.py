"""Images of another architecture. These need no emulator: the one that runs only claims to be another's."""

import io
import secrets
import tarfile

import pytest

from sealrun.base.records import encode
from sealrun.errors import InputError
from sealrun.runtime.engine.image_archive import write_archive
from tests.support.lab import CODEX, shell, task

pytestmark = pytest.mark.engine


@pytest.fixture
def foreign(engine, tmp_path):
    """Loads a layer as an image for s390x, and returns its name."""
    name = f"sealrun-test-foreign:{secrets.token_hex(8)}"

    def load(layer):
        (tmp_path / "layer.tar").write_bytes(layer)
        with tarfile.open(tmp_path / "layer.tar", "a") as tar:
            tar.addfile(tarfile.TarInfo(name.partition(":")[2]))
        write_archive(tmp_path / "layer.tar", name, "s390x", 0, tmp_path / "image.tar")
        assert engine.load(tmp_path / "image.tar") is None
        return name

    yield load
    engine.remove_image(name)


def shell_of_no_known_machine():
    layer, program = io.BytesIO(), b"\x7fELF\x02\x01\x01".ljust(128, b"\0")
    with tarfile.open(fileobj=layer, mode="w") as tar:
        member = tarfile.TarInfo("bin/sh")
        member.size, member.mode = len(program), 0o755
        tar.addfile(member, io.BytesIO(program))
    return layer.getvalue()


def test_an_image_that_the_engine_cannot_run_is_refused_with_the_remedy(lab, foreign):
    lab.write(actor=shell("true"), environment={"image": foreign(shell_of_no_known_machine())})
    said = " ".join(lab.cli("run", lab.study, exits=3)[1].split())
    for words in ("is for s390x", "exec format error", "install QEMU"):
        assert words in said


def test_one_that_it_runs_is_used_and_reported(lab, foreign, shell_layer):
    actor, name = {"cli": "command", "command": ["sh", "-c", "echo ok"]}, foreign(shell_layer)
    lab.write(actor=actor, environment={"image": name})
    results = lab.json("run", lab.study)
    assert results["episodes"][0]["status"] == "passed"
    assert lab.catalog.find("latest").starts()[0].events[0].emulated == ("s390x",)
    (limitation,) = (each for each in lab.json("show", "latest")["limitations"] if each["kind"] == "emulated")
    assert "s390x" in limitation["text"]
    assert lab.verify().problems == ()
    assert lab.json("replay", "latest")["differences"] == []


def test_a_native_run_records_no_emulation(lab):
    lab.run(actor=shell("echo ok"))
    assert b"emulated" not in encode(lab.catalog.find("latest").starts()[0].events[0])


def test_a_cli_is_not_pinned_for_two_architectures(lab, foreign, shell_layer):
    tasks = [task("native"), task("foreign", environment={"image": foreign(shell_layer)})]
    lab.write(actor=CODEX, providers=lab.script({"say": "ok"}), tasks=tasks)
    with pytest.raises(InputError, match=r"one architecture.*is for s390x"):
        lab.attempt()
