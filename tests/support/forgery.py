"""Rewrites a bundle with every hash recomputed, as a careful forger would."""

import json

from sealrun.base.records import encode
from sealrun.evidence import keys
from sealrun.evidence.bundle import Location, run_id


class Forgery:
    """Edit `freeze`, `chains` and `results`, which are plain JSON, and then call `seal`."""

    def __init__(self, lab, ref):
        self.lab, self.evidence = lab, lab.catalog.find(ref)
        objects = self.evidence.objects
        self.freeze = json.loads(objects.read(self.evidence.study.digest))
        self.results = json.loads(objects.read(self.evidence.bundle.results))
        self.chains = {chain.id: events(self.evidence.journal(chain)) for chain in self.evidence.study.chains}
        self.starts = [events(journal) for journal in self.evidence.starts()]

    def put(self, value):
        data = value if isinstance(value, bytes) else json.dumps(value, separators=(",", ":")).encode()
        with self.evidence.objects.batch() as batch:
            return batch.put(data)

    def episode(self, name):
        return next(episode for episode in self.results["episodes"] if episode["id"] == name)

    def seal(self, **fields):
        freeze = self.put(self.freeze)
        name = run_id(freeze, self.evidence.run.ordinal)
        run = self.put(json.loads(self.evidence.run_data) | {"freeze": freeze, "id": name})
        bundle = {
            "run": run,
            "chains": {chain: self.link(run, found) for chain, found in self.chains.items()},
            "starts": [self.link(run, found) for found in self.starts],
            "results": self.put(self.results | {"freeze": freeze, "run": name}),
        }
        digest = self.put(bundle | fields)
        where = Location(run=self.evidence.run.id, study=self.evidence.run.study)
        self.evidence.backend.create(keys.location(digest), encode(where))
        return digest

    def problems(self, **fields):
        return "\n".join(self.lab.verify(self.seal(**fields)).problems)

    def link(self, head, found):
        for event in found:
            head = self.put({"previous": head, "event": event})
        return head


def events(journal):
    return [json.loads(line.data)["event"] for line in journal.lines]
