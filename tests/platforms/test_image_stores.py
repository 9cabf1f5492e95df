"""Studies that move between the machine's Docker and a current one with the containerd image store.

MODERN_DOCKER_HOST is the address of that second engine. It must see this machine's folders.
"""

import os
import secrets
import shutil
from contextlib import closing, contextmanager

import docker
import pytest

from sealrun.base.settings import Settings
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.engine.dockerfile_builders import find_builder
from sealrun.runtime.engine.endpoint import find_endpoint
from sealrun.runtime.images import base_image
from sealrun.study.loader import load_study
from sealrun.supervisor.freezing.images import store_images
from sealrun.supervisor.machine import open_machine
from sealrun.supervisor.running.run_choice import frozen_copy
from tests.support.lab import Lab, asking, shell, task

HOSTS = {"classic": find_endpoint().url, "containerd": os.environ.get("MODERN_DOCKER_HOST")}
pytestmark = pytest.mark.skipif(
    not HOSTS["containerd"], reason="set MODERN_DOCKER_HOST to a Docker with the containerd image store"
)
both_ways = pytest.mark.parametrize(
    ("first", "second"), [("classic", "containerd"), ("containerd", "classic")]
)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Its cache has only the base image, so nothing that another test learned about an image helps."""
    (tmp_path / "cache/images").mkdir(parents=True)
    for archive in (Settings().cache / "images").glob("sealrun-base-*.tar"):
        (tmp_path / "cache/images" / archive.name).symlink_to(archive)
    monkeypatch.setenv("SEALRUN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SEALRUN_BASE_IMAGE", "build")
    return Lab(tmp_path)


@pytest.fixture
def on(monkeypatch):
    """Chooses the engine, by its image store."""

    @contextmanager
    def choose(store):
        monkeypatch.setenv("DOCKER_HOST", HOSTS[store])
        with closing(Engine.connect()) as engine:
            yield engine

    return choose


@pytest.fixture
def write(lab):
    """Writes a study whose image no other build gives. Both engines lose that image afterwards."""

    word = secrets.token_hex(8)

    def write(engine, steps="RUN cat /proc/sys/kernel/random/uuid > /built", **keys):
        base = base_image.base_image(engine, lab.settings, print)
        lab.file("image/Dockerfile", f"FROM {base.reference}\nLABEL test={word}\nENV TEST={word}\n{steps}\n")
        checks = [{"id": "built", "run": ["test", "-s", "/built"]}]
        defaults = {"actor": shell("cat /built"), "tasks": [task(checks=checks)], "repetitions": 2}
        lab.write(**defaults | keys, environment={"dockerfile": "image/Dockerfile"})

    yield write
    for host in HOSTS.values():
        with closing(docker.APIClient(host)) as api:
            for id in api.images(quiet=True, filters={"label": f"test={word}"}):
                api.remove_image(id)


def freeze_without_fingerprints(lab, monkeypatch):
    """As the first release did, with the images put in the store."""
    pin = base_image._pin
    with monkeypatch.context() as patch, open_machine(lab.settings, print) as machine:
        patch.setattr(base_image, "_pin", lambda *args: pin(*args).model_copy(update={"fingerprint": None}))
        study = frozen_copy(machine, load_study(lab.study))
        store_images(machine, study)
    return study


def statuses(results):
    return [episode["status"] for episode in results["episodes"]]


def test_the_two_engines_give_the_base_image_two_ids_and_one_fingerprint(lab, on):
    pins = []
    for store in HOSTS:
        with on(store) as engine:
            pins.append(base_image.base_image(engine, lab.settings, print))
    assert pins[0].id != pins[1].id
    assert pins[0].fingerprint == pins[1].fingerprint


@both_ways
def test_shards_on_both_stores_make_one_bundle(lab, on, write, first, second):
    with on(first) as engine:
        write(engine)
        frozen = lab.json("freeze", lab.study, "--with-images")["freeze"]
        for shard in ("one", "two"):
            shutil.copytree(lab.store, lab.root / shard)
        lab.cli("run", lab.study, "--shard", "1/2", "--store", "one")
    with on(second):
        lab.cli("run", lab.study, "--shard", "2/2", "--store", "two", "--with-images")
    merged = lab.json("merge", "one", "two")
    assert (merged["freeze"], statuses(merged)) == (frozen, ["passed"] * 2)
    assert len({episode["calls"][0]["response"] for episode in merged["episodes"]}) == 1
    assert lab.verify().problems == ()


@both_ways
def test_a_bundle_replays_and_reruns_on_the_other_store(lab, on, write, upstream, first, second):
    with on(first) as engine:
        write(engine, actor=asking("print(ask(open('/built').read()))"), providers=lab.script({"say": "ok"}))
        bundle = lab.json("run", lab.study, "--with-images")["bundle"]
    with on(second):
        replayed = lab.json("replay", bundle)
        assert (replayed["differences"], replayed["stand_ins"]) == ([], [])
        again = lab.json("rerun", bundle, "--base-url", upstream.base_url)
    assert statuses(again) == ["passed"] * 2
    assert not [each for each in again["replication"]["deviations"] if "image" in each]
    assert lab.verify(again["bundle"]).problems == ()


@both_ways
def test_an_image_that_was_copied_by_hand_is_found_and_can_be_carried(lab, on, write, first, second):
    with on(first) as engine:
        write(engine)
        frozen = lab.json("freeze", lab.study, "--shards", 1)["freeze"]
        (made,) = lab.catalog.find("latest").study.prepared.values()
        with (lab.root / "image.tar").open("wb") as file:
            file.writelines(engine.save(engine.image(made.image.id)))
    with on(second) as engine:
        assert "is not on this engine" in lab.cli("run", lab.study, "--shard", "1/1", exits=3)[1]
        assert engine.load(lab.root / "image.tar") is None
        results = lab.json("run", lab.study, "--shard", "1/1", "--with-images")
    assert (results["freeze"], statuses(results)) == (frozen, ["passed"] * 2)
    assert lab.verify().problems == ()


@both_ways
def test_a_freeze_without_fingerprints_runs_on_the_other_store(lab, on, write, monkeypatch, first, second):
    with on(first) as engine:
        write(engine)
        study = freeze_without_fingerprints(lab, monkeypatch)
    with on(second):
        results = lab.json("run", lab.study, "--shard", "1/1", "--with-images")
    assert (results["freeze"], statuses(results)) == (study.digest, ["passed"] * 2)
    assert lab.verify().problems == ()


def test_buildkit_builds_what_the_classic_builder_would_drop(lab, on, write):
    with on("containerd") as engine:
        if not find_builder(engine).is_buildkit:
            pytest.skip("needs `docker buildx`")
        lab.file("image/word", "from")
        steps = "ARG TARGETOS\nRUN --mount=target=/c <<EOF\necho $(cat /c/word) $TARGETOS > /built\nEOF"
        write(engine, steps, repetitions=1)
        assert lab.json("run", lab.study)["episodes"][0]["calls"][0]["response"] == "from linux\n"
