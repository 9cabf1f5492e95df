"""One small exported bundle, and a copy of it in memory that a forger can edit."""

import hashlib
import json
from pathlib import Path

from sealrun.errors import EvidenceError
from sealrun.evidence import exports
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.closure import objects_of
from sealrun.publish.export import export
from sealrun.store.bag_files import BagFiles
from tests.support.lab import Lab, asking

SUBMISSION = '{"action": "submit", "scope": "focused", "plan": "ok"}'


def exported_lab(root):
    """Its one episode has model exchanges, a reply of the scripted user and a command check."""
    lab = Lab(root)
    lab.file("hidden/check.sh", "true")
    lab.file("prompt.j2", "Plan {{ 1 + 1 }} things.")
    checks = [{"id": "tests", "run": ["sh", "check.sh"], "files": "hidden"}]
    results = lab.run(
        actor=asking(
            f"said = ask('Go.')\nprint(said if os.environ['SEALRUN_CALL'] == '1' else {SUBMISSION!r})"
        ),
        providers=lab.script({"say": "Hello."}),
        profiles={"P1": {"criteria": {"scope": "focused"}}},
        user={"criteria": {"scope": {"focused": "Go deep.", "broad": "Go wide."}}, "submit_fields": ["plan"]},
        tasks=[{"id": "t", "prompt_template": "prompt.j2", "checks": checks}],
    )
    (episode,) = results.episodes
    assert (episode.status, episode.checks, episode.measures["replies"]) == ("passed", {"tests": True}, 1)
    export(lab.catalog.find("latest"), root / "bag")
    return lab


def read_folder(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def sha(data):
    return hashlib.sha256(data).hexdigest()


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


class Bag(BagFiles, Catalog):
    """It is its own catalog, so that `verify(bag, "")` checks it."""

    def __init__(self, files):
        BagFiles.__init__(self, Path("memory"))
        self.files = dict(files)
        self.renamed = {}

    def chunks(self, name, start=0):
        yield self.files[name][start:]

    def find(self, ref=""):
        self.sizes = {name: len(data) for name, data in self.files.items()}
        return exports.open_bag(self)

    def read(self, digest):
        return json.loads(self.files[exports.object_file(digest)])

    def put(self, data):
        self.files[exports.OBJECTS + sha(data)] = data
        return f"sha256:{sha(data)}"

    def replace(self, digest, data):
        """Changes one object, then each that names it, and so on up to the bundle and the bag's own files."""
        run = self.find().run
        pending = {exports.object_file(digest): data}
        originals = {name: held for name, held in self.files.items() if name.startswith(exports.OBJECTS)}
        named = {name: [n for n in originals if n[-64:].encode() in held] for name, held in originals.items()}
        done = {}

        def rewrite(name):
            if name not in done:
                held = pending.get(name, originals[name])
                for inner in named[name]:
                    held = held.replace(inner[-64:].encode(), rewrite(inner).encode())
                if run.id.encode() in held:
                    freeze = rewrite(exports.object_file(run.freeze))
                    held = held.replace(run.id.encode(), (freeze[:12] + run.id[12:]).encode())
                done[name] = self.put(held)[7:]
            return done[name]

        bundle = rewrite(exports.OBJECTS + self.files[exports.POINTER][7:71].decode())
        self.files[exports.POINTER] = f"sha256:{bundle}\n".encode()
        self.renamed = {new: old[-64:] for old, new in done.items() if new != old[-64:]}
        for old in self.renamed.values():
            del self.files[exports.OBJECTS + old]
        return self

    def tidy(self):
        """Drops what is no longer named, and lists the rest."""
        try:
            keep = set(map(exports.object_file, objects_of(self.find())))
        except EvidenceError:
            keep = self.files.keys()
        payload = {n: data for n, data in self.files.items() if n in keep or n == exports.POINTER}
        hashes = {name: sha(data) for name, data in payload.items() if name.startswith(exports.PAYLOAD)}
        bundle = payload[exports.POINTER].decode().strip()
        self.files = payload | exports.tag_files(bundle, hashes, sum(len(payload[n]) for n in hashes))
        return self

    def write(self, folder):
        for name, data in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder
