"""Back ends to test against, and a user who is not root."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from sealrun.store.backends.local import LocalBackend
from sealrun.store.backends.s3 import S3Backend
from sealrun.store.snapshots.checkout import remove_folder

NOBODY = 65534


@pytest.fixture
def local_backend(tmp_path):
    return LocalBackend(tmp_path / "store")


@pytest.fixture
def s3_backend(minio, tmp_path):
    backend = S3Backend(minio.bucket(), "some/prefix", tmp_path / "staging")
    yield backend
    backend.client.close()


@pytest.fixture(params=["local_backend", "s3_backend"])
def backend(request):
    """An empty store. To test another back end, add its fixture's name."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def as_user():
    """A context that gives a scratch folder, and in which permissions apply even if the tests run as root."""

    @contextmanager
    def enter():
        # Not under tmp_path, whose parents only their owner may enter.
        folder, is_root = Path(tempfile.mkdtemp()), os.geteuid() == 0
        if is_root:
            os.chown(folder, NOBODY, NOBODY)
            os.setegid(NOBODY)
            os.seteuid(NOBODY)
        try:
            yield folder
        finally:
            if is_root:
                os.seteuid(0)
                os.setegid(0)
            remove_folder(folder)

    return enter
