"""The commands of the workflows that users copy really work."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.histories import CALC, fixes_calc_if, history
from tests.support.lab import shell, task
from tests.support.repository import commit, git

pytestmark = pytest.mark.engine

FOLDER = Path("docs/workflows").absolute()
_SHELLS = {"bash": ["bash", "-ec"], "python": [sys.executable, "-c"]}


def run_job(lab, file, job, context, cwd=None):
    """Its `run` steps, but for the installation. An expression that `context` lacks is empty."""
    workflow = YAML(typ="safe").load(FOLDER / file)
    runner = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RUNNER_TEMP": str(lab.root),
        "GITHUB_STEP_SUMMARY": str(lab.root / "summary.md"),
        "SEALRUN_SCRATCH": str(lab.scratch),
    }
    failure = None
    for step in workflow["jobs"][job]["steps"]:
        if (
            "run" in step
            and step["name"] != "Install"
            and (not failure or "!cancelled()" in step.get("if", ""))
        ):
            env = {
                name: re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context.get(found[1], ""), str(value))
                for name, value in (workflow["env"] | step.get("env", {})).items()
            }
            command, env = [*_SHELLS[step.get("shell", "bash")], step["run"]], os.environ | runner | env
            done = subprocess.run(command, env=env, cwd=cwd or lab.root, capture_output=True, text=True)
            if done.returncode:
                failure = failure or (step["name"], done.returncode, done.stderr)
    return failure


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


class GitHub(BaseHTTPRequestHandler):
    """The comments of pull request 7, two to a page."""

    def log_message(self, *_):
        pass

    def answer(self):
        comments, place = self.server.comments, self.path.removeprefix("/repos/o/r/issues/")
        assert self.headers["authorization"] == "Bearer token"
        sent = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "{}")
        if (self.command, place) == ("POST", "7/comments"):
            comments.append({"id": len(comments), "user": {"type": "Bot"}} | sent)
        elif self.command == "PATCH":
            comments[int(place.removeprefix("comments/"))] |= sent
        page = int(place.partition("&page=")[2] or 1)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(comments[2 * page - 2 : 2 * page]).encode())

    do_GET = do_POST = do_PATCH = answer


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.comments = [
            {"id": 0, "user": {"type": "User"}, "body": "<!-- sealrun -->\nForged."},
            {"id": 1, "user": {"type": "Bot"}, "body": "Coverage rose."},
        ]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.long
def test_a_pull_request_gets_one_comment_and_cannot_change_how_it_is_judged(
    lab, upstream, github, monkeypatch
):
    origin, base = lab.root / "origin", lab.root / "base"
    history(origin, CALC)
    git(origin, "clone", origin, base)
    upstream.answer = fixes_calc_if("HOUSE-RULE")
    monkeypatch.setenv("OPENAI_BASE_URL", upstream.base_url)
    monkeypatch.setenv("XDG_DATA_HOME", str(lab.root / "data"))
    monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{github.server_port}")
    monkeypatch.setenv("GITHUB_REPOSITORY", "o/r")
    proposed = commit(
        origin, {"AGENTS.md": "Be quick about it.\n", "tests/test_add.py": "", "tests/test_mul.py": ""}
    )
    context = {"github.token": "token", "github.event.pull_request.number": "7"}
    context["github.event.pull_request.head.sha"] = proposed
    step, code, said = run_job(lab, "pull-request.yml", "compare", context, base)
    assert (step, code) == ("Compare", 3), said
    assert "no verdict" in github.comments[2]["body"]
    assert (
        run_job(lab, "pull-request.yml", "compare", context | {"secrets.OPENAI_API_KEY": "dummy"}, base)
        is None
    )
    summary = (lab.root / "summary.md").read_text()
    assert "0% against 100%" in summary.replace("\\", "")
    assert [each["body"] for each in github.comments[1:]] == [
        "Coverage rose.",
        f"<!-- sealrun -->\nFor {proposed}:\n\n{summary}",
    ]
