"""A replay on an engine that lacks the frozen image."""

import io
import json
import secrets
import tarfile
from contextlib import closing

import docker
import pytest

from sealrun.base.records import digest_of
from sealrun.errors import EvidenceError
from sealrun.evidence.images import check_archive
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.images.base_image import base_image
from sealrun.store.objects.interface import MemoryObjects
from sealrun.study.frozen.pins import ImagePin
from tests.support.forgery import Forgery
from tests.support.lab import shell

CONFIG = {"architecture": "amd64"}
PIN = ImagePin(
    id=digest_of(json.dumps(CONFIG).encode()), architecture="amd64", origin="pulled", reference="any"
)


@pytest.fixture
def engine():
    with closing(Engine.connect()) as found:
        yield found


@pytest.fixture
def own_image(lab, engine):
    """The base image under a new id, so that removing it disturbs no other test."""
    base = base_image(engine, lab.settings, lab.said.append)
    with closing(docker.from_env()) as client:
        container = client.containers.create(base.id, ["true"], labels={"test": secrets.token_hex(8)})
        image = container.commit().id
        container.remove()
    yield image
    engine.remove_image(image)


@pytest.mark.engine
@pytest.mark.long
def test_a_carried_image_is_verified_and_loaded_and_without_it_another_stands_in(lab, engine, own_image):
    lab.write(actor=shell("echo ok"))
    lab.env["SEALRUN_BASE_IMAGE"] = own_image
    # Apart, since the runs of a study in one store share its images.
    apart = ("--store", "carrying")
    bare, carrying = lab.json("run", lab.study), lab.json("run", lab.study, "--with-images", *apart)
    del lab.env["SEALRUN_BASE_IMAGE"]
    assert lab.json("verify", carrying["bundle"], *apart)["objects"] == lab.verify(bare["bundle"]).objects + 1
    engine.remove_image(own_image)

    (stand_in,) = lab.json("replay", bare["bundle"])["stand_ins"]
    assert stand_in["frozen"] == own_image != stand_in["used"]
    assert lab.json("replay", carrying["bundle"], *apart)["stand_ins"] == []
    assert engine.image(own_image)

    forgery = Forgery(lab, bare["bundle"])
    forgery.starts[0][0]["images"] = {own_image: forgery.put(archive())}
    assert f"holds another image than {own_image}" in forgery.problems()


@pytest.mark.engine
@pytest.mark.long
def test_a_shard_gets_the_frozen_image_from_the_store_and_never_freezes_again(lab, engine, own_image):
    lab.write(actor=shell("echo ok"))
    lab.env["SEALRUN_BASE_IMAGE"] = own_image
    lab.cli("freeze", lab.study, "--store", "bare")
    frozen = lab.json("freeze", lab.study, "--with-images", "--shards", 1)["freeze"]
    del lab.env["SEALRUN_BASE_IMAGE"]
    engine.remove_image(own_image)
    assert "--with-images" in lab.cli("run", lab.study, "--shard", "1/1", "--store", "bare", exits=3)[1]
    results = lab.json("run", lab.study, "--shard", "1/1")
    assert (results["freeze"], results["run"][-2:], results["arms"]["only"]["passed"]) == (frozen, "-1", 1)


def archive(tags=None, copies=1, **more):
    manifest = [{"Config": "c.json", "RepoTags": tags, "Layers": []}] * copies
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, value in {"c.json": CONFIG, "manifest.json": manifest, **more}.items():
            data, member = json.dumps(value).encode(), tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (archive(tags=["debian:12"]), "gives its image a name"),
        (archive(repositories={"debian": {}}), "gives its image a name"),
        (archive(copies=2), "not the archive of one image"),
        (archive(**{"./manifest.json": []}), "not the archive of one image"),
        (b"not a tar", "not the archive of one image"),
    ],
    ids=["tag", "repository", "two images", "two manifests", "junk"],
)
def test_an_archive_that_could_replace_another_image_is_refused(data, words):
    objects = MemoryObjects()
    check_archive(objects, PIN, objects.put(archive()))
    with pytest.raises(EvidenceError, match=words):
        check_archive(objects, PIN, objects.put(data))
