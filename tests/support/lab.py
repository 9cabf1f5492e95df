"""One study builder for all tests: a study folder, a store and a scratch folder of its own."""

import json
import os
import subprocess
import sys
import time

from sealrun.api import runs
from sealrun.api.context import Context
from sealrun.base.settings import Settings
from sealrun.evidence.catalog import Catalog
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.store.backends.location import open_backend
from sealrun.study.loader import load_study
from sealrun.verify.bundle import verify

CODEX = {"cli": "codex", "version": "0.162.0", "model": "gpt-5.5", "provider": "main"}
CLAUDE = {"cli": "claude-code", "version": "2.1.358", "model": "claude-sonnet-4-6", "provider": "main"}

# Defines ask(text), which sends one chat request through the gateway and returns the answer.
CLIENT = """
import json, os, sys, urllib.request
def ask(text, model="m"):
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": text}]}).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""


def shell(script):
    return {"cli": "command", "command": ["bash", "-c", script]}


def asking(source="print(ask(sys.stdin.read()))"):
    return {"cli": "command", "command": ["python3", "-c", CLIENT + source], "provider": "main", "model": "m"}


def task(name="t", prompt="Go.", checks=None, **more):
    return {
        "id": name,
        "prompt": prompt,
        "checks": checks or [{"id": "said", "response_contains": "ok"}],
        **more,
    }


def calls(results):
    return [call for episode in results.episodes for call in episode.calls]


def outcomes(results):
    return {episode.task: (episode.status, episode.cause) for episode in results.episodes}


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def containers(run):
    engine = Engine.connect()
    try:
        return engine.containers({"sealrun.record": run.run_digest[7:23]})
    finally:
        engine.close()


class LabContext(Context):
    """With the lab's own scratch folder, which is otherwise set only by a variable."""

    def __init__(self, lab):
        super().__init__(lab.store, lab.said.append)
        self._lab = lab

    @property
    def settings(self):
        return self._lab.settings


class Lab:
    def __init__(self, root):
        self.root = root
        self.study, self.store, self.scratch = root / "study", root / "store", root / "scratch"
        self.env = {}
        self.said = []
        self.python = sys.executable

    @property
    def settings(self):
        return Settings(store=str(self.store), scratch=self.scratch)

    @property
    def catalog(self):
        return Catalog(open_backend(str(self.store)))

    def file(self, name, content):
        path = self.study / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def script(self, *rules):
        """Returns the manifest's `providers`."""
        self.file("model.yaml", json.dumps({"rules": rules}))
        return {"main": {"script": "model.yaml"}}

    def write(self, **keys):
        defaults = {"format": 1, "name": "lab", "arms": {"only": {}}, "tasks": [task()]}
        self.file("study.yaml", json.dumps(defaults | keys, indent=1))

    def attempt(self, new=False):
        ended = runs.run(LabContext(self), load_study(self.study), new=new)
        runs.note_reported(LabContext(self), ended.document)
        return ended

    def run(self, **keys):
        """Run the study to its seal. Whatever happened in it, the bundle must verify."""
        if keys:
            self.write(**keys)
        document, pause = self.attempt()
        assert pause is None
        assert self.verify(document.bundle).problems == ()
        return document

    def verify(self, ref="latest"):
        return verify(self.catalog, ref)

    def read(self, digest, ref="latest"):
        return self.catalog.find(ref).objects.read(digest)

    def start(self, *args, **options):
        env = os.environ | {"SEALRUN_STORE": str(self.store), "SEALRUN_SCRATCH": str(self.scratch)} | self.env
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [self.python, "-m", "sealrun", *map(str, args)]
        return subprocess.Popen(command, env=env, cwd=self.root, start_new_session=True, **pipes | options)

    def cli(self, *args, exits=0):
        """Returns stdout as bytes and stderr as text."""
        with self.start(*args) as process:
            stdout, stderr = process.communicate(timeout=500)
        assert process.returncode == exits, stderr.decode()
        assert b"Traceback" not in stderr
        return stdout, stderr.decode()

    def json(self, *args, exits=0):
        return json.loads(self.cli(*args, "--json", exits=exits)[0])
