"""Faults that take more than the supervisor: containers, the gateway, the last write, the disk."""

import errno
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from sealrun.store.backends.local import STAGING
from tests.faults.rig import Rig
from tests.support.lab import until

pytestmark = [pytest.mark.engine, pytest.mark.long]

PASSED, INTERRUPTED = ("passed", None), ("error", "interrupted")


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def concluded(rig):
    """The held episode. Whatever became of it, nothing was asked twice or left, and the chain went on."""
    held, following = rig.sealed()["episodes"]
    assert list(rig.asked().values()) == [1, 1]
    assert rig.containers() == []
    assert outcome(following) == PASSED
    return held


def outcome(episode):
    return episode["status"], episode["cause"]


def resume(rig):
    rig.release.set()
    rig.cli("resume", "latest")


def test_a_killed_container_is_an_error_and_no_score(rig):
    supervisor = rig.launch_until_held()
    rig.kill_container()
    rig.release.set()
    rig.ended(supervisor, 0)
    held = concluded(rig)
    assert outcome(held) == INTERRUPTED
    assert held["requests"] == 1


@pytest.mark.parametrize("supervisor_dies", [False, True], ids=["supervisor alive", "supervisor dead"])
def test_a_killed_gateway_is_an_error_and_no_score(rig, supervisor_dies):
    supervisor = rig.launch_until_held()
    if supervisor_dies:
        rig.kill(supervisor)
    rig.kill_gateway()
    if supervisor_dies:
        resume(rig)
    else:
        rig.ended(supervisor, 0)
    held = concluded(rig)
    assert outcome(held) == INTERRUPTED
    assert held["requests"] == 1


@pytest.mark.parametrize("name", ["spool/*.head", "io/stdout"])
def test_a_power_cut_that_tears_the_last_write_keeps_the_rest(rig, name):
    rig.kill(rig.launch_until_held())
    (stdout,) = rig.scratch.glob("runs/*/*/*/io/stdout")
    until(lambda: stdout.stat().st_size)
    rig.kill_container()
    rig.kill_gateway()
    (torn,) = rig.scratch.glob(f"runs/*/*/*/{name}")
    os.truncate(torn, torn.stat().st_size - 3)
    on_disk = stdout.read_bytes()
    resume(rig)
    held = concluded(rig)
    assert outcome(held) == INTERRUPTED
    assert rig.read(held["calls"][0]["stdout"]) == on_disk


def test_a_torn_file_in_staging_costs_nothing(rig):
    rig.write_held_call()
    rig.release.set()
    rig.ended(rig.launch("run", rig.study, matching=r"before storing \S+\.pack .*held"), -signal.SIGKILL)
    (staged,) = (rig.store / STAGING).iterdir()
    os.truncate(staged, staged.stat().st_size // 2)
    resume(rig)
    assert outcome(concluded(rig)) == PASSED


@contextmanager
def small_disk(folder):
    """The engine has to see the mount too, so one in a namespace of our own would not do."""
    if os.getuid() != 0:
        pytest.skip("mounting a small file system needs root")
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
    mounted = subprocess.run(command, capture_output=True, text=True)
    if mounted.returncode:
        pytest.skip(f"cannot mount a small file system: {mounted.stderr.strip()}")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def cramped(tmp_path, place):
    with small_disk(tmp_path / "disk") as disk, Rig(tmp_path) as rig:
        setattr(rig, place, disk / place)
        yield rig


def fill(rig):
    filler = rig.root / "disk" / "filler"
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        filler.write_bytes(bytes(49 << 20))
    return filler


# Before the store holds a run, or the marker test has passed, there is nothing to pause.
@pytest.mark.parametrize(("place", "code"), [("store", 3), ("scratch", 3), ("scratch", 4)])
def test_a_full_disk_starts_no_call_until_there_is_room(cramped, code):
    if code == 4:
        cramped.cli("doctor")
    cramped.write_held_call()
    cramped.release.set()
    filler = fill(cramped)
    said = cramped.ended(cramped.launch("run", cramped.study), code)
    assert any(word in said for word in ("space", "room", "free")), said
    assert not cramped.asked()
    filler.unlink()
    cramped.cli("run", cramped.study)
    assert outcome(concluded(cramped)) == PASSED


@pytest.mark.parametrize(("place", "status"), [("store", "passed"), ("scratch", "error")])
def test_a_disk_that_fills_during_a_call_pauses_the_run_and_fails_no_episode(cramped, status):
    supervisor = cramped.launch_until_held()
    filler = fill(cramped)
    cramped.release.set()
    assert "sealrun resume" in cramped.ended(supervisor, 4)
    assert cramped.asked().total() == 1
    filler.unlink()
    resume(cramped)
    assert concluded(cramped)["status"] == status
