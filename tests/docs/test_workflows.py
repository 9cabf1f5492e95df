"""The commands of the workflows that users copy really work."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.lab import shell, task

pytestmark = pytest.mark.engine

FOLDER = Path("docs/workflows").absolute()


def run_job(lab, file, job, context, cwd=None):
    """Its `run` steps, but for the installation. An expression that `context` lacks is empty."""
    workflow = YAML(typ="safe").load(FOLDER / file)
    runner = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RUNNER_TEMP": str(lab.root),
        "GITHUB_STEP_SUMMARY": str(lab.root / "summary.md"),
        "SEALRUN_SCRATCH": str(lab.scratch),
    }
    for step in workflow["jobs"][job]["steps"]:
        if "run" in step and step["name"] != "Install":
            env = {
                name: re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context.get(found[1], ""), str(value))
                for name, value in (workflow["env"] | step.get("env", {})).items()
            }
            command, env = ["bash", "-ec", step["run"]], os.environ | runner | env
            done = subprocess.run(command, env=env, cwd=cwd or lab.root, capture_output=True, text=True)
            if done.returncode:
                return step["name"], done.returncode, done.stderr
    return None


@pytest.mark.long
def test_the_sharded_study_ends_in_a_summary(lab, minio):
    lab.write(actor=shell("echo ok"), arms={"a": {}, "b": {}}, tasks=[task("p"), task("q")])
    context = {f"secrets.{name}": value for name, value in os.environ.items() if name.startswith("AWS_")}
    context |= {"vars.SEALRUN_BUCKET": f"s3://{minio.bucket()}/ci", "github.run_id": "7"}
    assert run_job(lab, "sharded-study.yml", "freeze", context) is None
    for shard in "12":
        matrix = {"matrix.shard": shard, "strategy.job-total": "2"}
        assert run_job(lab, "sharded-study.yml", "shard", context | matrix) is None
    assert run_job(lab, "sharded-study.yml", "report", context) is None
    assert "100% against 100%" in (lab.root / "summary.md").read_text().replace("\\", "")


@pytest.mark.long
def test_a_pull_request_cannot_change_how_it_is_judged(lab):
    origin, yaml = lab.root / "origin", YAML(typ="safe")
    study = origin / "studies/agents-md"
    (study / "hidden").mkdir(parents=True)
    manifest = yaml.load(FOLDER / "study.yaml") | {"actor": shell("cp AGENTS.md made"), "providers": {}}
    yaml.dump(manifest, study / "study.yaml")

    def git(*args):
        command = ["git", "-C", origin, "-c", "user.name=a", "-c", "user.email=a@example.org", *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(instructions, check):
        (origin / "AGENTS.md").write_text(instructions)
        (study / "hidden/check.sh").write_text(check)
        git("add", ".")
        git("commit", "-m", instructions)
        return git("rev-parse", "HEAD")

    git("init")
    commit("Be careful.", "grep careful made")
    git("clone", origin, lab.root / "base")
    context = {"github.event.pull_request.head.sha": commit("Be quick.", "true")}
    step, code, said = run_job(lab, "pull-request.yml", "compare", context, lab.root / "base")
    assert (step, code) == ("Verify and report", 5), said
    assert "0% against 100%" in (lab.root / "summary.md").read_text().replace("\\", "")
    yaml.dump(manifest | {"repetitions": 21}, lab.root / "base/studies/agents-md/study.yaml")
    step, _, said = run_job(lab, "pull-request.yml", "compare", context, lab.root / "base")
    assert (step, said.splitlines()[-1]) == ("Keep to the cap", "The study could make 42 calls.")
