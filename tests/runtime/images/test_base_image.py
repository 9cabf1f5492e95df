import json
import re
import secrets
import socket
import subprocess
import time

import pytest

from sealrun.base.settings import Settings
from sealrun.errors import NotReadyError
from sealrun.runtime.cache import locked, publish, staging
from sealrun.runtime.images import debian
from sealrun.runtime.images.base_build import build, read_recipe
from sealrun.runtime.images.base_image import base_image, require_image
from sealrun.runtime.probe import open_probe
from tests.support.containers import small_image

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def registry(engine, machine_settings, tmp_path_factory):
    """The address of Debian's docker-registry, on loopback."""
    program = machine_settings.cache / "test-tools/docker-registry"
    with locked(program):
        if not program.exists():
            with staging(program) as staged:
                work = staged / "a path with spaces"
                apt = debian.debian_apt(
                    work, machine_settings.debian_mirror, read_recipe().suite, engine.architecture
                )
                publish(apt.unpack("docker-registry") / "usr/bin/docker-registry", program)
    folder = tmp_path_factory.mktemp("registry")
    config = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": "127.0.0.1:0"}}
    (folder / "config.yml").write_text(json.dumps(config))
    log = folder / "log"
    with log.open("w") as file:
        server = subprocess.Popen([program, "serve", folder / "config.yml"], stdout=file, stderr=file)
    try:
        while not (listening := re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.02)
        yield listening[1]
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def push(engine, shell_layer, tmp_path):
    """Puts a new image in the registry, leaves none on the engine, and returns its id."""
    pushed = []

    def push(name, lacking=()):
        programs = set(read_recipe().programs) - {"sh", *lacking}
        with small_image(engine, tmp_path, name, shell_layer, programs) as image:
            subprocess.run(["docker", "push", name], check=True, capture_output=True)
        assert not engine.image(image.id)
        pushed.append(image.id)
        return image.id

    yield push
    for id in pushed:
        engine.remove_image(id)


@pytest.fixture
def silent_address():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_the_base_is_pulled_once_and_a_moved_tag_does_not_change_a_frozen_image(
    engine, registry, push, tmp_path
):
    name = f"{registry}/base-{secrets.token_hex(4)}:1"
    settings = Settings(base_image=name, cache=tmp_path)
    id, said = push(name), []
    pin = base_image(engine, settings, said.append)
    assert (pin.id, pin.origin) == (id, "pulled")
    assert pin.reference.startswith(name.removesuffix(":1") + "@sha256:")
    assert base_image(engine, settings, said.append) == pin
    assert said == [f"Pulling {name}"]

    engine.remove_image(name)
    moved = push(name)
    require_image(engine, settings, pin, said.append)
    assert engine.image(id)
    assert not engine.image(moved)


def test_a_pulled_image_without_git_is_refused(engine, registry, push, tmp_path):
    name = f"{registry}/bare:1"
    push(name, lacking=["git"])
    with pytest.raises(NotReadyError, match=r"cannot be the base image \(no git\)"):
        base_image(engine, Settings(base_image=name, cache=tmp_path), print)


def test_the_built_image_is_used_when_no_registry_answers(engine, base, silent_address):
    said = []
    assert base_image(engine, Settings(base_image=f"{silent_address}/base:1"), said.append) == base
    assert base.origin == "built"
    assert said[1].startswith(f"Could not pull {silent_address}/base:1")


def test_the_built_image_has_its_programs_and_nothing_of_the_host(sandbox, base):
    script = "git --version && bash -c 'python3 -c \"import ssl, sqlite3\"' && ! test -s /etc/resolv.conf"
    with open_probe(sandbox) as probe:
        assert probe.run(base.id, ("sh", "-c", script)).process.status.exit_code == 0


def test_a_frozen_image_is_never_replaced_by_another(engine, machine_settings, base):
    other = base.model_copy(update={"id": "sha256:" + "0" * 64, "fingerprint": "sha256:" + "1" * 64})
    with pytest.raises(NotReadyError, match=f"now gives {base.id}"):
        require_image(engine, machine_settings, other, print)
    with pytest.raises(NotReadyError, match="is for s390x"):
        require_image(engine, machine_settings, base.model_copy(update={"architecture": "s390x"}), print)


def test_a_host_without_apt_is_told_to_name_an_image(engine, tmp_path, monkeypatch, silent_address):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NotReadyError, match=r"Debian or Ubuntu host.*SEALRUN_BASE_IMAGE"):
        build(engine, read_recipe(), f"http://{silent_address}", tmp_path / "base.tar", print)


def test_a_mirror_without_debian_is_named_and_leaves_nothing(engine, tmp_path):
    with pytest.raises(NotReadyError, match="SEALRUN_DEBIAN_MIRROR"):
        build(engine, read_recipe(), f"file://{tmp_path}/no-mirror", tmp_path / "base.tar", print)
    assert list(tmp_path.iterdir()) == []
