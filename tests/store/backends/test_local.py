import errno
import os
import subprocess

import pytest

from sealrun.errors import InputError
from sealrun.store.backends.interface import MissingKeyError, StoreUnavailableError
from sealrun.store.backends.local import LocalBackend
from sealrun.store.backends.location import open_backend


def test_reading_creates_nothing(tmp_path):
    backend = open_backend(str(tmp_path / "store"))
    assert backend.keys("") == []
    with pytest.raises(MissingKeyError):
        backend.read("k")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("location", ["gs://bucket/prefix", "", __file__])
def test_a_place_that_cannot_be_a_store_is_refused(location):
    with pytest.raises(InputError, match=r"path of a folder|Give a folder or s3://"):
        open_backend(location)


def test_links_fifos_and_empty_folders_are_not_keys(local_backend):
    local_backend.create("k", b"")
    os.mkfifo(local_backend.root / "fifo")
    (local_backend.root / "link").symlink_to("k")
    (local_backend.root / "empty/inner").mkdir(parents=True)
    assert local_backend.keys("") == local_backend.children("") == ["k"]
    for key in ("fifo", "link"):
        with pytest.raises(MissingKeyError):
            local_backend.read(key)


def test_a_read_only_store_is_unavailable(as_user):
    with as_user() as folder:
        folder.chmod(0o500)
        with pytest.raises(StoreUnavailableError, match="Permission denied"):
            LocalBackend(folder).create("k", b"")


def test_a_full_disk_leaves_nothing_behind(local_backend, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "pwrite", full)
    with pytest.raises(StoreUnavailableError, match="No space left"):
        local_backend.create("k", b"data")
    assert [path.name for path in local_backend.root.rglob("*") if path.is_file()] == [".gitignore"]


def test_bytes_are_synced_before_their_name_and_the_name_before_returning(local_backend, monkeypatch):
    path, synced = local_backend.root / "a/b", []
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists()))
    )
    local_backend.create("a/b", b"data")
    assert (path.stat().st_ino, False) in synced
    assert (local_backend.root.stat().st_ino, False) in synced
    assert synced[-1] == (path.parent.stat().st_ino, True)


@pytest.mark.parametrize(("existed", "status"), [(False, ""), (True, "?? artifacts/\n")])
def test_git_ignores_a_store_unless_its_folder_was_the_users_own(tmp_path, existed, status):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    if existed:
        (tmp_path / "artifacts/store").mkdir(parents=True)
    backend = LocalBackend(tmp_path / "artifacts/store")
    backend.create("a/b", b"secret")
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path, text=True) == status
    assert backend.keys("") == ["a/b"]
