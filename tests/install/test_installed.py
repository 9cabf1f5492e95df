"""The last commit works when it is installed outside its checkout. Run by `nox -s install`, as root."""

import grp
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.manual import TOP, blocks

pytestmark = pytest.mark.engine

# An ordinary user may be unable to reach the Python that runs the tests.
PATH = "/usr/local/bin:/usr/bin:/bin"
ORDINARY = 54321


def shell(script, folder, env=None, **user):
    env = os.environ | {"PATH": PATH} | (env or {})
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, **user)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def place():
    assert os.getuid() == 0, "These tests change user, so they need root."
    with tempfile.TemporaryDirectory(prefix="sealrun-install-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, place):
    """The folder of the installed programs. The clone is gone, so nothing can be read from it."""
    folder = place / request.param
    folder.mkdir()
    shell(f"git clone -q '{TOP}' clone && python3 -m venv env", folder)
    if request.param == "wheel":
        shell("env/bin/pip wheel -q --no-deps ./clone && env/bin/pip install -q sealrun-*.whl", folder)
    else:
        shell(f"env/bin/pip install -q git+file://{folder}/clone", folder)
    shutil.rmtree(folder / "clone")
    return folder / "env/bin"


@pytest.mark.parametrize("uid", [0, ORDINARY], ids=["root", "ordinary"])
def test_the_demo_and_every_template_run(place, installed, uid):
    home, folder = place / f"home-{uid}", place / f"my études {installed.parts[-3]} {uid}"
    for each in (home, folder):
        each.mkdir(exist_ok=True)
        os.chown(each, uid, uid)
    user = {"user": uid, "group": uid, "extra_groups": [grp.getgrnam("docker").gr_gid]}
    env = {"PATH": f"{installed}:{PATH}", "HOME": str(home)}

    def sealrun(words):
        return json.loads(shell(f"sealrun {words} --json", folder, env, **user))

    assert sealrun("doctor")
    assert sealrun("demo")["diagnostic"] is False
    assert sealrun("verify latest")["episodes"] == 24
    # `nox -s memory` runs the one whose tools need a registry and PyPI.
    for template in sorted(
        {path.parent.name for path in TOP.glob("manifests/*/study.yaml")} - {"memory-tools"}
    ):
        shell(f"sealrun init {template} --template {template}", folder, env, **user)
        results = sealrun(f"run {template}")
        assert {episode["status"] for episode in results["episodes"]} <= {"passed", "failed", "answered"}
        assert sealrun(f"verify {results['run']}")["ok"]
        assert sealrun(f"report {results['run']} -o {template}.html")["size"] > 10_000
    assert {path.lstat().st_uid for each in (home, folder) for path in each.rglob("*")} == {uid}
    no_engine = env | {"DOCKER_HOST": f"unix://{place}/no-engine"}
    assert "Nothing was run" in shell("sealrun demo 2>&1", folder, no_engine, **user)


def test_the_readmes_first_commands_work_in_a_new_clone(place):
    shell(f"git clone -q '{TOP}' readme", place)
    printed = shell(
        f"exec 2>&1\n{blocks('README.md')[0]}sealrun demo && sealrun verify latest", place / "readme"
    )
    assert "Verified: 24 episodes scored again" in printed
    assert "33 of 33 calls agree" in printed
