import shutil
import tarfile
from functools import cache

import pytest

from tests.corpus.cases import CASES, CORPUS, Case, recorded


@pytest.fixture(autouse=True)
def _no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
    monkeypatch.setenv("SEALRUN_SCRATCH", str(tmp_path / "scratch"))


@pytest.fixture(scope="session")
def unpack(tmp_path_factory):
    """Gives a copy of a scenario's folder, with its store unpacked."""
    root = tmp_path_factory.mktemp("corpus")

    @cache
    def unpacked(scenario):
        shutil.copytree(CORPUS / scenario, root / scenario)
        with tarfile.open(CORPUS / scenario / "store.tar.xz") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                path = root / scenario / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
        return root / scenario

    return unpacked


@pytest.fixture(scope="session")
def load(unpack):
    return lambda name: Case(unpack(name.split("/")[0]), **recorded(name))


@pytest.fixture(params=CASES)
def case(request, load):
    return load(request.param)
