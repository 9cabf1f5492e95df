"""A pull that fails, by itself or inside a build, says what to do."""

import json

import pytest

from sealrun.base.settings import Settings
from sealrun.errors import NotReadyError
from sealrun.runtime.engine.dockerfile_builders import build_dockerfile
from sealrun.runtime.images.base_image import base_image, named_image, require_image
from sealrun.study.frozen.pins import ImagePin
from sealrun.supervisor.upkeep.doctor import diagnose
from tests.support.registry import ONLY_S390X, PRIVATE, RATE_LIMITED, UNKNOWN, refusing_registry

pytestmark = pytest.mark.engine

LIMITED = "limited your rate of pulls.*docker login"


@pytest.fixture
def configure(engine, tmp_path, monkeypatch):
    """Writes Docker's config.json. The tests start from an empty one, and so send no real login."""
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", engine.endpoint.url)

    def write(**keys):
        (tmp_path / "config.json").write_text(json.dumps(keys))

    write()
    return write


def build(engine, folder, text):
    (folder / "context").mkdir()
    (folder / "Dockerfile").write_text(text)
    build_dockerfile(engine, folder / "context", folder / "Dockerfile", "Dockerfile", "sealrun-test-unbuilt")


@pytest.mark.parametrize(
    ("answer", "config", "remedy"),
    [
        (RATE_LIMITED, {}, LIMITED),
        (ONLY_S390X, {}, "not published for this architecture"),
        (PRIVATE, {"credsStore": "uninstalled"}, "docker-credential-uninstalled, which is not installed"),
    ],
    ids=["rate limit", "architecture", "helper"],
)
def test_a_pull_and_a_build_get_the_same_remedy(engine, configure, tmp_path, answer, config, remedy):
    configure(**config)
    with refusing_registry(answer) as address:
        with pytest.raises(NotReadyError, match=remedy):
            named_image(engine, f"{address}/image:1", print)
        with pytest.raises(NotReadyError, match=remedy):
            build(engine, tmp_path, f"FROM {address}/image:1\n")


def test_a_missing_helper_is_not_blamed_for_a_wrong_name_and_doctor_warns_of_it(engine, configure, lab):
    with refusing_registry(UNKNOWN) as address:
        configure(credHelpers={address: "uninstalled"})
        with pytest.raises(NotReadyError, match=r"manifest unknown.*Check its name"):
            named_image(engine, f"{address}/image:1", print)
    diagnosis = diagnose(lab.settings, None, print)
    (finding,) = (each for each in diagnosis.findings if each.requirement == "logins")
    assert (diagnosis.ok, finding.status) == (True, "warning")
    assert "docker-credential-uninstalled" in finding.detail


def test_a_helper_that_fails_is_named(engine, configure, tmp_path, monkeypatch):
    helper = tmp_path / "docker-credential-locked"
    helper.write_text("#!/bin/sh\necho the keychain is locked\nexit 1\n")
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    configure(credsStore="locked")
    with refusing_registry(UNKNOWN) as address:
        with pytest.raises(NotReadyError, match=r"docker-credential-locked.*Unlock its keychain"):
            named_image(engine, f"{address}/image:1", print)
        with pytest.raises(NotReadyError, match=r"(?s)docker-credential-locked.*Unlock its keychain"):
            build(engine, tmp_path, f"FROM {address}/image:1\n")


def test_a_rate_limit_is_named_for_a_frozen_image_and_the_base_is_built_instead(engine, configure, base):
    digest, said = "sha256:" + "1" * 64, []
    with refusing_registry(RATE_LIMITED) as address:
        settings = Settings(base_image=f"{address}/base:1")
        pin = ImagePin(
            id=digest, architecture=engine.architecture, origin="pulled", reference=f"{address}/base@{digest}"
        )
        with pytest.raises(NotReadyError, match=f"{LIMITED}.*--with-images"):
            require_image(engine, settings, pin, print)
        assert base_image(engine, settings, said.append) == base
    assert "limited your rate of pulls" in said[1]


def test_a_step_that_prints_a_rate_limit_is_not_taken_for_a_pull(engine, configure, base, tmp_path):
    with pytest.raises(NotReadyError, match=r"(?s)Too Many Requests.*Mend it"):
        build(engine, tmp_path, f"FROM {base.reference}\nRUN printf '429 Too %s Requests\\n' Many; exit 1\n")
