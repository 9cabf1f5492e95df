import hashlib
import json

import pytest

from sealrun.errors import NotReadyError
from sealrun.runtime.engine import Engine


@pytest.fixture
def context(tmp_path, monkeypatch):
    """A Docker context named `other`, whose engine is not there."""
    meta = tmp_path / "contexts/meta" / hashlib.sha256(b"other").hexdigest()
    meta.mkdir(parents=True)
    endpoint = {"Host": f"unix://{tmp_path}/other.sock", "SkipTLSVerify": False}
    (meta / "meta.json").write_text(
        json.dumps({"Name": "other", "Metadata": {}, "Endpoints": {"docker": endpoint}})
    )
    (tmp_path / "config.json").write_text('{"currentContext": "other"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)


def test_the_current_context_names_the_engine(context):
    with pytest.raises(NotReadyError, match=r"other\.sock.*start Docker"):
        Engine.connect()


def test_docker_host_wins_over_the_context(context, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/host.sock")
    with pytest.raises(NotReadyError, match=r"host\.sock"):
        Engine.connect()


def test_an_unknown_context_is_named(context, monkeypatch):
    monkeypatch.setenv("DOCKER_CONTEXT", "missing")
    with pytest.raises(NotReadyError, match="context missing does not exist"):
        Engine.connect()


def test_a_malformed_docker_host_is_an_error_with_a_remedy(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "nonsense://")
    with pytest.raises(NotReadyError, match="DOCKER_HOST"):
        Engine.connect()
