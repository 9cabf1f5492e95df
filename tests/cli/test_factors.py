import json

import pytest

from tests.support.forgery import Forgery
from tests.support.lab import shell, task

pytestmark = [pytest.mark.engine, pytest.mark.long]


def write(lab, guide="w/AGENTS.md", **keys):
    lab.file("w/README", "")
    lab.file(guide, "Intro.\n# Style\nSECRET-STYLE ok\n")
    lab.file("extra/extra.md", "SECRET-EXTRA\n")
    factors = {"sections": "AGENTS.md", "extra": {"files": "extra"}}
    manifest = {"format": 1, "name": "lab", "actor": shell("grep -oh ok *.md; true"), "tasks": [task()]}
    lab.file("study.yaml", json.dumps(manifest | {"files": "w", "factors": factors} | keys))


def test_a_study_with_factors_verifies_replays_and_reruns(lab):
    write(lab)
    assert {e.arm for e in lab.run().episodes if e.status == "passed"} == {"style", "style+extra"}
    assert lab.json("replay", "latest")["ok"]
    assert lab.verify(lab.json("rerun", "latest")["bundle"]).problems == ()
    forgery = Forgery(lab, "latest")
    forgery.freeze["manifest"]["factors"]["style"]["section"] = "Other"
    assert "factors.style.section" in forgery.problems()


@pytest.mark.parametrize(
    ("private", "secret"),
    [("w", b"SECRET-STYLE"), ("AGENTS.md", b"SECRET-STYLE"), ("extra", b"SECRET-EXTRA")],
)
def test_a_publication_holds_no_arm_that_was_made_from_a_private_input(lab, private, secret):
    write(lab, "AGENTS.md" if private == "AGENTS.md" else "w/AGENTS.md", private=[private])
    lab.run()
    lab.cli("export", lab.json("publish", "latest")["bundle"], "-o", lab.root / "bag")
    assert lab.json("verify", lab.root / "bag")["ok"]
    assert not any(secret in path.read_bytes() for path in (lab.root / "bag").rglob("*") if path.is_file())
