import hashlib
import json
import shutil
import subprocess
from contextlib import closing

import pytest

from sealrun.errors import NoEngineError
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.engine.endpoint import Endpoint, find_endpoint


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Docker's settings, with the contexts `one` and `two`, whose engines are not there."""
    for name in ("one", "two"):
        add_context(tmp_path, name, f"unix://{tmp_path}/{name}.sock")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    return tmp_path / "config.json"


def add_context(folder, name, url):
    meta = folder / "contexts/meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"
    meta.parent.mkdir(parents=True)
    endpoints = {"docker": {"Host": url, "SkipTLSVerify": False}}
    meta.write_text(json.dumps({"Name": name, "Metadata": {}, "Endpoints": endpoints}))
    return meta


@pytest.mark.parametrize(
    ("saved", "variables", "expected"),
    [
        (None, {}, "docker.sock"),
        ("{not json", {}, "docker.sock"),
        ('{"currentContext": "one"}', {}, "one.sock"),
        (None, {"DOCKER_CONTEXT": "two"}, "two.sock"),
        ('{"currentContext": "one"}', {"DOCKER_CONTEXT": "two"}, "two.sock"),
        ('{"currentContext": "one"}', {"DOCKER_CONTEXT": "default"}, "docker.sock"),
        ('{"currentContext": "one"}', {"DOCKER_HOST": "unix://{}/host.sock"}, "host.sock"),
        (None, {"DOCKER_CONTEXT": "two", "DOCKER_HOST": "unix://{}/host.sock"}, "host.sock"),
    ],
)
def test_the_engine_is_the_one_that_the_docker_command_names(config, monkeypatch, saved, variables, expected):
    if saved:
        config.write_text(saved)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(config.parent))
    url = find_endpoint().url
    assert url.endswith(f"/{expected}")
    if shutil.which("docker"):
        asking = ["docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"]
        assert subprocess.run(asking, capture_output=True, text=True).stdout.strip() == url


@pytest.mark.engine
def test_an_engine_is_reached_through_a_context(engine, config, monkeypatch):
    add_context(config.parent, "real", engine.endpoint.url)
    config.write_text('{"currentContext": "real"}')
    with closing(Engine.connect()) as reached:
        assert reached.endpoint.origin == "the Docker context real"
        assert reached.architecture == engine.architecture


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, r"one\.sock, from the Docker context one.*docker context use.*install Docker"),
        ({"DOCKER_HOST": "unix://{}/host.sock"}, r"host\.sock.*unset DOCKER_HOST"),
        ({"DOCKER_HOST": "nonsense://"}, "unset DOCKER_HOST"),
        ({"DOCKER_HOST": "ssh://me@elsewhere.invalid"}, "on another machine.*unset DOCKER_HOST"),
        ({"DOCKER_CONTEXT": "missing"}, "context missing does not exist.*unset DOCKER_CONTEXT"),
        ({"DOCKER_CONTEXT": "torn"}, r"context torn cannot be read from .*meta\.json"),
    ],
)
def test_each_way_to_have_no_engine_names_its_own_remedy(config, monkeypatch, variables, expected):
    config.write_text('{"currentContext": "one"}')
    add_context(config.parent, "torn", "").write_text("{")
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(config.parent))
    with pytest.raises(NoEngineError, match=expected):
        Engine.connect()


def test_a_socket_that_is_closed_to_the_user_points_to_the_docker_group():
    assert "usermod -aG docker" in str(Endpoint("unix:///run/docker.sock").unreachable("Permission denied"))
