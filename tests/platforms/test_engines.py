"""Real studies on engines other than the machine's Docker. Needs root, and the packages in noxfile.py."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sealrun.base.settings import Settings
from tests.support.crashes import holding
from tests.support.engines import podman, rootless_docker
from tests.support.lab import CLAUDE, CODEX, Lab, asking, shell, task
from tests.support.users import UsersLab

# Like a virtual machine's file sharing, FUSE shows a socket but cannot connect it, and caches what it sees.
THROUGH_FUSE = "bindfs -o attr_timeout=1,entry_timeout=1,negative_timeout=1 $SHARED $SHARED"
ANOTHER_FOLDER = "mount -t tmpfs none $SHARED"
READ_ONLY = "mount --bind -o ro $SHARED $SHARED"


@pytest.fixture
def lab_on(monkeypatch):
    """A lab on this engine. Its cache starts as a copy of the machine's images and CLIs."""

    def make(engine):
        cache = Settings().cache
        ours = engine.shared / "cache"
        for name in ("images", "tools"):
            if (cache / name).exists():
                shutil.copytree(cache / name, ours / name, symlinks=True)
        monkeypatch.setenv("DOCKER_HOST", engine.url)
        monkeypatch.setenv("SEALRUN_CACHE", str(ours))
        if not engine.uid:
            return Lab(engine.shared)
        if ours.exists():
            subprocess.run(["chown", "-hR", f"{engine.uid}:{engine.uid}", ours], check=True)
        return UsersLab(engine.shared, Path(engine.url.removeprefix("unix://")))

    return make


def findings(lab):
    with lab.start("doctor", "--json") as doctor:
        diagnosis = json.loads(doctor.communicate()[0])
    assert diagnosis["ok"], json.dumps(diagnosis, indent=1)
    return {each["requirement"]: each for each in diagnosis["findings"]}


def run_both_clis(lab):
    """Each CLI writes a file and runs a command, and a check runs on what it left."""
    providers = lab.script(
        {"when": {"step": 0}, "write": {"note": "hello"}},
        {"when": {"step": 1}, "run": "cp note copy"},
        {"say": "ok"},
    )
    arms = {"codex": {"actor": CODEX}, "claude": {"actor": CLAUDE}}
    checks = [{"id": "copied", "run": ["grep", "hello", "copy"]}]
    lab.write(actor=CODEX, arms=arms, providers=providers, tasks=[task(checks=checks)])
    assert [each["status"] for each in lab.json("run", lab.study)["episodes"]] == ["passed", "passed"]
    assert lab.json("verify", "latest")["ok"]
    assert lab.json("replay", "latest")["differences"] == []


def survive_a_crash(lab):
    with holding(lab) as held:
        held.crash()
        held.let_finish()
        results = lab.json("resume", "latest")
        assert [each["status"] for each in results["episodes"]] == ["passed"] * 3
        assert held.prompts == ["a", "b", "c"]


@pytest.mark.parametrize("rootless", [False, True], ids=["rootful", "rootless"])
def test_podman_runs_studies(lab_on, rootless):
    with podman(rootless=rootless) as engine:
        lab = lab_on(engine)
        found = findings(lab)
        assert found["engine"]["detail"].startswith("Podman")
        assert ("rootless" in found["engine"]["detail"]) == rootless
        assert found["gateway"]["detail"].endswith("through a socket")
        if not Path("/sys/fs/cgroup/cgroup.controllers").exists():
            assert found["limits"]["status"] == ("warning" if rootless else "ok")
        run_both_clis(lab)
        survive_a_crash(lab)

        lab.write(actor=shell("mkdir -m 0 closed; id -u"), environment={"root": True})
        assert lab.json("run", lab.study)["episodes"][0]["calls"][0]["response"] == "0\n"
        assert list((lab.scratch / "runs").iterdir()) == []


def test_podman_passes_the_tests_of_the_sandbox_the_init_and_dockerfiles(lab_on):
    with podman() as engine:
        lab = lab_on(engine)
        tests = ["tests/runtime/test_sandbox.py", "tests/images/test_init.py"]
        environments = "tests/supervisor/freezing/test_environments.py"
        tests += [f"{environments}::test_an_image_that_cannot_run_the_cli_is_refused_at_the_freeze"]
        # That one mounts a disk, which an engine in a namespace of its own does not see.
        tests += ["-k", "not a_disk_that_fills"]
        env = os.environ | {"SEALRUN_SCRATCH": str(lab.scratch), "CI": "true"}
        subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], env=env, check=True)


def test_behind_file_sharing_the_gateway_turns_to_files(lab_on):
    with podman(THROUGH_FUSE) as engine:
        lab = lab_on(engine)
        assert findings(lab)["gateway"]["detail"].endswith("through files")
        run_both_clis(lab)
        survive_a_crash(lab)


@pytest.mark.parametrize(
    ("start", "remedy"),
    [
        (lambda: podman(ANOTHER_FOLDER), "does not see this machine's"),
        (lambda: podman(READ_ONLY), "Share it with the engine as writable"),
        (rootless_docker, "This Docker engine is rootless"),
    ],
    ids=["another folder", "read-only", "rootless Docker"],
)
def test_an_engine_that_cannot_use_our_folders_is_refused_before_any_request(lab_on, upstream, start, remedy):
    with start() as engine:
        lab = lab_on(engine)
        lab.write(actor=asking(), providers={"main": {"base_url": upstream.base_url}})
        assert remedy in lab.cli("run", lab.study, exits=3)[1]
        assert upstream.requests == []
