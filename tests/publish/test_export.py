import gzip
import hashlib
import io
import json
import random
import resource
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from sealrun.base.records import MAX_VALUES
from sealrun.errors import EvidenceError, InputError
from sealrun.evidence import exports, keys
from sealrun.evidence.journals import journal
from sealrun.publish.export import export
from sealrun.store import bag_files
from sealrun.verify.bundle import verify
from tests.support.bags import Bag, compact, exported_lab, read_folder

pytestmark = pytest.mark.engine

FORMS = ["folder", "a.zip", "a.tar", "a.tar.gz"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return exported_lab(tmp_path_factory.mktemp("source"))


@pytest.fixture
def bag(source):
    return Bag(read_folder(source.root / "bag"))


def problems(lab, path):
    return "\n".join(lab.verify(str(path)).problems)


def test_an_export_is_a_valid_bag_of_plain_objects_with_no_host_path(source, bag):
    # In a process of its own, since importing it warns.
    subprocess.run([sys.executable, "-m", "bagit", "--quiet", "--validate", source.root / "bag"], check=True)
    objects = {name: data for name, data in bag.files.items() if name.startswith("data/objects/")}
    assert b"Plan 2 things." in b"".join(objects.values())
    assert all(name[-64:] == hashlib.sha256(data).hexdigest() for name, data in objects.items())
    assert not any(str(source.root).encode() in data for data in bag.files.values())


@pytest.mark.parametrize("form", FORMS)
def test_each_form_stands_alone_and_always_has_the_same_bytes(source, lab, form):
    first, second = lab.root / "1" / form, lab.root / "2" / form
    export(source.catalog.find("latest"), first)
    assert lab.verify(str(first)) == source.verify()
    export(lab.catalog.find(str(first)), second)
    assert read_folder(first.parent) == read_folder(second.parent)
    with pytest.raises(InputError, match="never overwrites"):
        export(source.catalog.find("latest"), first)
    assert not lab.store.exists()


def test_commands_read_an_archive_and_do_not_write_to_it(source, lab):
    source.cli("export", "latest", "-o", lab.root / "a.zip")
    assert lab.json("show", "a.zip") == source.json("show", "latest")
    assert "is an export, which cannot be changed" in lab.cli("retry", "a.zip", exits=2)[1]


def test_attestations_travel_and_are_checked(source, lab):
    shutil.copytree(source.store, lab.store)
    evidence = lab.catalog.find("latest")
    names = [keys.attestations(each) + "note" for each in (evidence.study.digest, evidence.bundle_digest)]
    for name in names:
        evidence.backend.create(name, b"seen")
    export(evidence, lab.root / "bag")
    assert [exports.open_export(lab.root / "bag").backend.read(name) for name in names] == [b"seen"] * 2
    (lab.root / "bag/data" / names[0]).write_bytes(b"sewn")
    assert f"{names[0]}' is not as manifest-sha256.txt lists it" in problems(lab, lab.root / "bag")


def test_a_failed_export_leaves_nothing(bag, tmp_path):
    bag.files[exports.object_file(bag.find().bundle.results)] += b" "
    with pytest.raises(EvidenceError, match="damaged"):
        export(bag.find(), tmp_path / "out.zip")
    assert list(tmp_path.iterdir()) == []


def test_an_honest_export_that_packs_too_well_is_not_taken_for_a_bomb(source, lab, monkeypatch):
    for module in ("store.bag_files", "publish.export"):
        monkeypatch.setattr(f"sealrun.{module}.unpacked_limit", lambda size: size)
    export(source.catalog.find("latest"), lab.root / "a.zip")
    assert problems(lab, lab.root / "a.zip") == ""


def test_a_link_in_a_folder_is_refused(bag, lab):
    folder = bag.write(lab.root / "bag")
    (folder / "data/objects").rename(lab.root / "outside")
    (folder / "data/objects").symlink_to(lab.root / "outside")
    assert "'data/objects' is a link" in problems(lab, folder)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("bag/../../escaped", tarfile.REGTYPE, "leads out"),
        ("/escaped", tarfile.REGTYPE, "leads out"),
        ("bag/link", tarfile.SYMTYPE, "is a link"),
        ("bag/link", tarfile.LNKTYPE, "is a link"),
        ("bag/pipe", tarfile.FIFOTYPE, "special file"),
        ("bag/bagit.txt", tarfile.REGTYPE, "twice"),
        ("other/file", tarfile.REGTYPE, "outside the one folder"),
    ],
)
def test_an_archive_with_a_bad_member_is_refused(source, lab, name, kind, words):
    member = tarfile.TarInfo(name)
    member.type = kind
    with tarfile.open(lab.root / "a.tar", "w") as archive:
        archive.add(source.root / "bag", "bag")
        archive.addfile(member, io.BytesIO())
    before = sorted(lab.root.rglob("*"))
    assert words in problems(lab, lab.root / "a.tar")
    assert sorted(lab.root.rglob("*")) == before


@pytest.mark.parametrize("form", FORMS)
def test_too_many_files_are_refused(source, lab, form, monkeypatch):
    export(source.catalog.find("latest"), lab.root / form)
    monkeypatch.setattr(bag_files, "MAX_FILES", 10)
    assert "more than 10 files" in problems(lab, lab.root / form)


def test_too_long_a_journal_is_refused(bag, monkeypatch):
    monkeypatch.setattr(journal, "MAX_ENTRIES", 3)
    assert "has over 3 entries" in "\n".join(verify(bag, "").problems)


@pytest.mark.parametrize("form", FORMS[1:])
def test_a_damaged_archive_is_refused_or_holds_the_same_files(source, bag, tmp_path, form):
    path = tmp_path / form
    export(source.catalog.find("latest"), path)
    whole, rng, refused = path.read_bytes(), random.Random(form), 0
    for _ in range(100):
        at = rng.randrange(len(whole))
        path.write_bytes(
            whole[:at] + rng.randbytes(rng.randrange(5)) + whole[at + rng.choice([1, 4, 9999]) :]
        )
        if verify(source.catalog, str(path)).ok:
            files = bag_files.open_files(path)
            assert {name: b"".join(files.chunks(name)) for name in files.sizes} == bag.files
        else:
            refused += 1
    assert refused > 50


def tar_bomb(kind):
    def make(bag, folder):
        member = tarfile.TarInfo("bag/zeros")
        member.type, member.size = kind, 2 << 30
        (folder / "a.tgz").write_bytes(gzip.compress(member.tobuf()) + gzip.compress(bytes(1 << 20)) * 2048)
        return folder / "a.tgz"

    return make


def zip_bomb(bag, folder):
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bag/zeros", bytes(80 << 20))
    return folder / "a.zip"


def edited(which, edit):
    def make(bag, folder):
        evidence = bag.find()
        digest = {
            "bundle": evidence.bundle_digest,
            "freeze": evidence.study.digest,
            "results": evidence.bundle.results,
            "receipt": evidence.journal(evidence.study.chains[0]).lines[1].digest,
        }[which]
        record = bag.read(digest)
        edit(record)
        return bag.replace(digest, compact(record)).write(folder / "bag")

    return make


def many_cells(freeze):
    manifest = freeze["manifest"]
    manifest["profiles"] = {f"P{n}": manifest["profiles"]["P1"] for n in range(2000)}
    manifest["tasks"] = [manifest["tasks"][0] | {"id": f"t{n}"} for n in range(2000)]


def looping_template(bag, folder):
    source = bag.find().study.inputs.files["prompt.j2"]
    loop = b"{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    return bag.replace(source, loop).tidy().write(folder / "bag")


MANY, MOST = [{}] * MAX_VALUES, [{}] * (MAX_VALUES // 2 - 5000)
HOSTILE = {
    "tar bomb": (tar_bomb(tarfile.REGTYPE), "over 100 times its size"),
    "header bomb": (tar_bomb(tarfile.XHDTYPE), "headers are too large"),
    "zip bomb": (zip_bomb, "over 100 times its size"),
    "exchanges": (edited("receipt", lambda r: r["event"].update(exchanges=MANY)), "2,000,000 values"),
    "fewer exchanges": (edited("receipt", lambda r: r["event"].update(exchanges=MOST)), "not a valid Entry"),
    "episodes": (edited("results", lambda r: r.update(episodes=MANY)), "values for such a record"),
    "fewer episodes": (edited("results", lambda r: r.update(episodes=MOST)), "not a valid Results"),
    "blocks": (edited("freeze", lambda r: r.update(schedule=MOST)), "not a valid Freeze"),
    "repetitions": (edited("freeze", lambda r: r["manifest"].update(repetitions=10**12)), "repetitions"),
    "cells": (edited("freeze", many_cells), "plans over 2,000,000 episodes"),
    "starts": (edited("bundle", lambda r: r.update(starts=r["starts"] * 50_000)), "shares the entry"),
}


def capped_verify(lab, path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    with lab.start("verify", path, "--json", preexec_fn=cap) as process:
        stdout, stderr = process.communicate()
    assert stdout, stderr.decode()[-1000:]
    return process.returncode, "\n".join(json.loads(stdout)["problems"])


@pytest.mark.parametrize("name", HOSTILE)
@pytest.mark.long
def test_a_hostile_export_is_refused_under_a_memory_cap(bag, lab, name):
    make, words = HOSTILE[name]
    code, found = capped_verify(lab, make(bag, lab.root))
    assert code == 1
    assert words in found


def test_a_template_in_a_bundle_is_never_run(bag, lab):
    assert capped_verify(lab, looping_template(bag, lab.root)) == (0, "")
