import json
import signal

import pytest

from sealrun.base.records import encode
from sealrun.errors import InputError, ObjectError
from sealrun.evidence import keys
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.publication import Publication
from sealrun.publish import transfer as transferring
from sealrun.store.backends.local import LocalBackend
from sealrun.store.objects.pack_format import DELTA, read_index
from sealrun.verify.bundle import verify
from tests.support.crashes import holding
from tests.support.lab import Lab, asking, task

pytestmark = pytest.mark.engine

GROWING = "for n in range(3): print(ask(' '.join(map(str, range(2000 + n)))))"


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("author"))
    lab.run(actor=asking(GROWING), providers=lab.script({"say": "ok"}))
    return lab


@pytest.fixture
def source(author):
    return author.catalog.find("latest")


@pytest.fixture
def target(tmp_path):
    return Catalog(LocalBackend(tmp_path / "target"))


def copy(source, target, **options):
    return transferring.transfer(source, target, lambda *_: None, **options)


def rows(catalog):
    for key in (key for key in catalog.backend.keys("") if key.endswith(".pack")):
        index = read_index(catalog.backend, key)
        yield from ((key, digest, index.row(number)) for number, digest in enumerate(index.digests()))


@pytest.mark.long
def test_an_auditor_pulls_anonymously_and_verifies(author, source, minio, lab):
    url = f"s3://{minio.bucket(public=True)}/studies"
    assert "Copying" in author.cli("push", "latest", url)[1]
    lab.env = minio.anonymous_env | {"DOCKER_HOST": f"unix://{lab.root}/no-engine"}
    assert lab.json("pull", source.bundle_digest, url)["run_resolves"]
    verdict = lab.verify(source.run.id)
    assert (verdict.problems, verdict.bundle) == ((), source.bundle_digest)


def test_a_copy_is_repacked_with_deltas_and_attestations_and_is_sent_once(source, target):
    signed = [keys.attestations(each) + "note" for each in (source.run.freeze, source.bundle_digest)]
    for key in signed:
        source.backend.create(key, key.encode())
    first = copy(source, target)
    assert first.copied == first.objects
    assert len({key for key, _, _ in rows(target)}) == 2
    assert sum(row.encoding == DELTA for _, _, row in rows(target)) == 2
    assert [target.backend.read(key).decode() for key in signed] == signed
    before = target.backend.keys("")
    assert (copy(source, target).copied, target.backend.keys("")) == (0, before)


def test_an_interrupted_copy_shows_no_bundle_and_the_next_sends_the_rest(source, target, monkeypatch):
    def interrupt(stage, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(transferring, "PACK_BYTES", 2000)
    with pytest.raises(KeyboardInterrupt):
        transferring.transfer(source, target, interrupt)
    assert (target.runs(), target.damaged, target.backend.keys(keys.BUNDLES)) == ([], {}, [])
    arrived, second = len(list(rows(target))), copy(source, target)
    assert 0 < second.copied == second.objects - arrived < second.objects
    assert verify(target, "latest").ok


def test_damage_is_named_is_not_passed_on_and_can_be_repaired(source, target, lab):
    copy(source, target)
    key, digest, row = next(each for each in rows(target) if each[1] == source.bundle.results)
    path = target.backend.root / key
    data = bytearray(path.read_bytes())
    data[row.offset + row.length // 2] ^= 0xFF
    path.unlink()
    path.write_bytes(data)
    with pytest.raises(ObjectError, match=digest):
        copy(target.find("latest"), lab.catalog)
    assert lab.catalog.backend.keys(keys.BUNDLES) == []
    with pytest.raises(ObjectError, match=f"{digest}.*--repair"):
        copy(source, target)
    mended = lab.json(
        "pull", "latest", source.backend.location, "--repair", "--store", target.backend.location
    )
    assert (mended["repaired"], mended["copied"]) == ([digest], 1)
    assert verify(target, "latest").ok


def test_another_run_with_the_same_id_is_left_alone(source, target):
    target.claim_run(source.run.study, source.run.freeze, [], [])
    done = copy(source, target)
    assert (done.run_resolves, target.seals(source.run.id)) == (False, [])
    assert "different run" in done.warnings[0]
    assert verify(target, source.bundle_digest).ok


def test_a_published_bundle_gets_no_run_record(source, target):
    with source.objects.batch() as batch:
        publication = batch.put(encode(Publication(recipe=source.bundle.results)))
        record = source.bundle.model_copy(update={"published": publication})
        digest = batch.put(encode(record))
    published = source.at(digest)
    assert not transferring._reveal(published, target, {}, [])
    assert target.backend.keys("") == [keys.location(digest)]


def test_an_open_run_cannot_be_copied(author, source, target):
    with pytest.raises(InputError, match="still open"):
        copy(author.catalog.open_run(source.run.id), target)


@pytest.mark.long
def test_another_machine_continues_from_s3_without_paying_again(lab, minio):
    lab.store = f"s3://{minio.bucket()}/studies"
    with holding(lab, 3) as held:
        process = held.start(tasks=[task(name, name) for name in "abcdef"])
        process.send_signal(signal.SIGTERM)
        next(line for line in process.stderr if b"nothing new" in line)
        held.release.set()
        episodes = json.loads(process.communicate(timeout=120)[0])["episodes"]
        assert [episode["status"] for episode in episodes] == ["passed"] * 3 + ["pending"] * 3
        lab.scratch = lab.root / "another-machine"
        results = lab.json("resume", "latest", "--trust")
        assert held.prompts == list("abcdef")
    assert results["episodes"][-1]["calls"][0]["response"].strip() == "ok abcdef"
    assert lab.verify().problems == ()
