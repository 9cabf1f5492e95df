"""The marker test, on a real engine that is handed other folders than sealrun asked for.

tests/platforms does the same with engines that really see other folders.
"""

import os
import shutil
import socket
import stat
from contextlib import chdir

import pytest

from sealrun.base.settings import Settings
from sealrun.errors import NotReadyError
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.platform import find_platform
from tests.support.lab import Lab, asking, calls

pytestmark = pytest.mark.engine


@pytest.fixture
def settings(tmp_path):
    return Settings(scratch=tmp_path / "scratch", cache=tmp_path / "cache")


@pytest.fixture
def lab(tmp_path):
    """Unlike the usual one, it has not been spared the marker test."""
    return Lab(tmp_path)


@pytest.fixture
def seeing(monkeypatch, tmp_path):
    """Passes each mount in the scratch folder through `view`. Returns the containers that were started."""

    def install(view):
        started, start = [], Engine.start

        def start_with_view(engine, name, container):
            started.append(name)
            mounts = (
                view(m) if m.source.is_relative_to(tmp_path / "scratch") else m for m in container.mounts
            )
            return start(engine, name, container._replace(mounts=tuple(mounts)))

        monkeypatch.setattr(Engine, "start", start_with_view)
        return started

    return install


def an_empty_folder(mount):
    (other := mount.source / "other").mkdir()
    return mount._replace(source=other)


def a_copy(mount):
    """The host's marker arrives, and the answer does not."""
    other = shutil.copytree(
        mount.source, mount.source / "copy", ignore=shutil.ignore_patterns("socket", "copy")
    )
    other.chmod(0o777)
    return mount._replace(source=other)


def with_dead_sockets(mount):
    for path in mount.source.iterdir():
        if stat.S_ISSOCK(path.lstat().st_mode):
            path.unlink()
            with chdir(mount.source), socket.socket(socket.AF_UNIX) as dead:
                dead.bind(path.name)
    return mount


def closed(mount):
    (mount.source / "marker").chmod(0)
    return mount


def test_another_folder_at_the_mount_path_stops_a_run_before_any_call(lab, upstream, seeing):
    seeing(an_empty_folder)
    lab.write(actor=asking(), providers={"main": {"base_url": upstream.base_url}})
    with pytest.raises(
        NotReadyError, match=r"does not see this machine's .*scratch.*SEALRUN_SCRATCH.*colima"
    ):
        lab.attempt()
    evidence = lab.catalog.find("latest")
    assert (upstream.requests, list(evidence.journal(evidence.study.chains[0]).events)) == ([], [])


@pytest.mark.parametrize(
    ("view", "protections", "remedy"),
    [
        (a_copy, set(), "what it wrote there did not arrive"),
        (lambda mount: mount._replace(source=mount.source / "absent"), set(), "File sharing"),
        (lambda mount: mount._replace(writable=False), set(), "as writable"),
        (closed, {"selinux"}, "SELinux.*chcon"),
        (closed, {"rootless"}, "rootless.*docker context use default"),
    ],
)
def test_each_fault_of_a_mount_names_its_remedy(
    engine, base, settings, seeing, monkeypatch, view, protections, remedy
):
    seeing(view)
    monkeypatch.setattr(engine, "protections", lambda: protections)
    with pytest.raises(NotReadyError, match=remedy):
        find_platform(engine, settings, base.id)
    assert os.listdir(settings.scratch) == os.listdir(settings.cache) == []


def test_a_passed_test_is_remembered_for_the_same_folders_alone(engine, base, settings, seeing, tmp_path):
    started = seeing(lambda mount: mount)
    assert find_platform(engine, settings, base.id) == find_platform(engine, settings, base.id)
    assert len(started) == 1
    assert (
        find_platform(engine, settings.model_copy(update={"cache": tmp_path}), base.id).transport == "socket"
    )
    assert len(started) == 2


def test_files_are_chosen_where_a_socket_is_visible_but_dead(lab, engine, base, seeing):
    seeing(with_dead_sockets)
    results = lab.run(actor=asking(), providers=lab.script({"say": "ok"}))
    assert [call.response for call in calls(results)] == ["ok\n"]
    with pytest.raises(NotReadyError, match=r"SEALRUN_TRANSPORT is `socket`.*Unset it"):
        find_platform(engine, lab.settings.model_copy(update={"transport": "socket"}), base.id)
