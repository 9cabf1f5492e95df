"""Drives a released sealrun through its command line, and saves its store with the results that it gave."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

HERE = Path(__file__).parent
PAUSED = 4


class Release:
    def __init__(self, program, root, scenario, provider):
        self.program, self.provider, self.root = program, provider, root
        # What the corpus keeps. Commands run here, so that their words name no path of this machine.
        self.kept, self.study, self.scratch = root / "kept", root / "study", root / "scratch"
        self.store = self.kept / "store"
        self.kept.mkdir()
        self._cases = {}
        self.env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
            "SEALRUN_STORE": "store",
            "SEALRUN_SCRATCH": str(self.scratch),
            "CORPUS_KEY": "a-key-for-the-loopback-provider",
        }
        self._lay_study(scenario)

    def _lay_study(self, scenario):
        source = HERE / "studies" / scenario
        shutil.copytree(source, self.study)
        for path in self.study.glob("*.yaml"):
            path.write_text(path.read_text().replace("PROVIDER_URL", self.provider.url))
        if "client.py" in (self.study / "study.yaml").read_text():
            (self.study / "files").mkdir(exist_ok=True)
            shutil.copy(HERE / "client.py", self.study / "files")

    def start(self, *words):
        command = [self.program, *map(str, words)]
        return subprocess.Popen(command, cwd=self.kept, env=self.env, stdout=subprocess.PIPE, text=True)

    def call(self, *words, codes=(0,)):
        """Returns the exit code and what was printed."""
        with self.start(*words) as process:
            printed = process.communicate()[0]
        if process.returncode not in codes:
            raise SystemExit(f"sealrun {' '.join(map(str, words))} exited {process.returncode}:\n{printed}")
        return process.returncode, printed

    def json(self, *words, codes=(0,)):
        return json.loads(self.call(*words, "--json", codes=codes)[1])

    def finish(self, *words, then=None):
        """Continues after each pause, with `then` or the same words, and returns the newest bundle."""
        for _ in range(60):
            if self.call(*words, codes=(0, PAUSED))[0] == 0:
                return self.json("show", "latest")["bundle"]
            words = then or words
        raise SystemExit(f"sealrun {words[0]} keeps pausing")

    def keep(self, name, ref, *verify_options):
        self._cases[name] = (ref, list(verify_options))

    def save(self, target):
        """Results are taken last, from the store as it is saved."""
        (self.kept / "results").mkdir()
        for name, (ref, options) in self._cases.items():
            code, verdict = self.call("verify", ref, *options, "--json", codes=(0, 1))
            case = {"ref": ref, "verify_options": options, "verify_exit_code": code}
            case |= {"verify": json.loads(verdict), "show": self.json("show", ref)}
            (self.kept / "results" / f"{name}.json").write_text(json.dumps(case, indent=1) + "\n")
        with tarfile.open(self.kept / "store.tar.xz", "w:xz") as archive:
            archive.add(self.store, "store", filter=_without_owner)
        shutil.rmtree(self.store)
        shutil.copytree(self.kept, target)


def _without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member
