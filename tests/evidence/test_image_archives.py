"""Which ids and which fingerprint an image's archive proves."""

import io
import json
import tarfile

import pytest

from sealrun.base.records import digest_of, encode
from sealrun.errors import EvidenceError
from sealrun.evidence.image_archives import fingerprint_of, read_archive
from sealrun.evidence.images import check_archive
from sealrun.store.objects.interface import MemoryObjects
from sealrun.study.frozen.pins import ImagePin

LAYER = "sha256:" + "a" * 64


def document(value):
    return json.dumps(value).encode()


def image(variable):
    """A configuration, its manifest and an index, as the containerd store keeps them."""
    config = document(
        {"architecture": "amd64", "config": {"Env": [variable]}, "rootfs": {"diff_ids": [LAYER]}}
    )
    manifest = document({"schemaVersion": 2, "config": {"digest": digest_of(config)}})
    absent = {"digest": "sha256:" + "b" * 64}
    return (
        config,
        manifest,
        document({"schemaVersion": 2, "manifests": [absent, {"digest": digest_of(manifest)}]}),
    )


def archive(config, index, blobs):
    files = {digest_of(blob): blob for blob in blobs}
    files["manifest.json"] = document([{"Config": digest_of(config), "Layers": []}])
    files["index.json"] = document({"schemaVersion": 2, "manifests": [{"digest": digest_of(index)}]})
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def pin(id, **more):
    return ImagePin(**{"id": id, "architecture": "amd64", "origin": "pulled", "reference": "any"} | more)


def test_one_archive_proves_the_ids_of_both_stores_and_the_fingerprint():
    config, _, index = blobs = image("A=1")
    objects = MemoryObjects()
    stored = objects.put(archive(config, index, blobs))
    by_fingerprint = pin(LAYER, fingerprint=fingerprint_of("amd64", [LAYER], {"Env": ["A=1"]}))
    for each in (pin(digest_of(config)), pin(digest_of(index)), by_fingerprint):
        assert check_archive(objects, each, stored).fingerprint == by_fingerprint.fingerprint
    for each in (pin(LAYER), pin(LAYER, fingerprint=LAYER), pin(digest_of(index), architecture="arm64")):
        with pytest.raises(EvidenceError, match="holds another image"):
            check_archive(objects, each, stored)


def test_an_index_that_leads_to_another_configuration_proves_nothing():
    frozen, other = image("A=1"), image("A=2")
    found = read_archive(iter([archive(other[0], frozen[2], [*frozen, *other])]))
    assert digest_of(other[0]) in found.ids
    assert found.ids.isdisjoint(map(digest_of, frozen))


def test_a_fingerprint_follows_the_content_and_not_an_engines_way_to_show_it():
    plain = fingerprint_of("amd64", [LAYER], {"Env": ["A=1"]})
    assert plain == fingerprint_of("amd64", [LAYER], {"Env": ["A=1"], "User": "", "Labels": {}, "Tty": False})
    # Freezes hold this value, so the recipe must not change.
    assert plain == digest_of(b'["amd64",["%s"],[["A=1"],null,null,null,null,null,null]]' % LAYER.encode())
    assert plain != fingerprint_of("amd64", [LAYER], {"Env": ["A=1"], "Volumes": {"/data": {}}})


def test_a_pin_without_a_fingerprint_encodes_as_it_was_released():
    assert list(json.loads(encode(pin(LAYER)))) == ["id", "architecture", "origin", "reference"]
