"""Root ignores modes, so these run sealrun as a user who does not."""

import os
import tempfile
from pathlib import Path

import pytest

from sealrun.runtime.images.base_image import base_image
from sealrun.store.snapshots import trees
from sealrun.supervisor.machine import open_machine
from tests.support.crashes import holding, left
from tests.support.lab import asking, task
from tests.support.users import UsersLab

pytestmark = [pytest.mark.engine, pytest.mark.long]

LOCKSMITH = """
name = sys.stdin.read()
for folder in (name, os.path.expanduser("~/" + name)):
    os.makedirs(folder + "/inner")
    open(folder + "/inner/file", "w").write(str(os.getuid()))
    for path in ("/inner/file", "/inner", ""):
        os.chmod(folder + path, 0)
print(ask(name))
"""


@pytest.fixture
def users_lab(lab):
    if os.getuid() != 0:
        lab.uid = os.getuid()
        yield lab
        return
    # The user has no cache to build the image from.
    with open_machine(lab.settings, print) as machine:
        base_image(machine.engine, machine.settings, print)
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="sealrun-user-") as root:
        yield UsersLab(Path(root))


def test_a_user_resumes_snapshots_and_cleans_up_after_unreadable_files(users_lab):
    lab = users_lab
    with holding(lab) as held:
        held.crash(actor=asking(LOCKSMITH), tasks=[task(name, name) for name in "abc"])
        workspace = held.let_finish().parent / "workspace"
        assert ((workspace / "b").stat().st_mode & 0o777, (workspace / "b").stat().st_uid) == (0, lab.uid)
        assert [kept["reason"] for kept in lab.json("clean")["kept"]] == ["unstored"]

        results = lab.json("resume", "latest")
        assert [episode["status"] for episode in results["episodes"]] == ["passed"] * 3
        assert (held.prompts, left(lab)) == (["a", "b", "c"], [])

    objects, last = lab.catalog.find("latest").objects, results["episodes"][-1]["calls"][0]["workspace"]
    for name in "abc":
        assert objects.read(trees.find(objects, last, f"{name}/inner/file").digest) == str(lab.uid).encode()
    assert lab.json("verify", "latest")["ok"]
    assert lab.json("clean")["kept"] == []
    assert list((lab.scratch / "runs").iterdir()) == []
