"""Reads a case's stored records as plain JSON, by the layout in docs/internals/bundle-format.md."""

import json

WITHHELD = "sha256:" + "0" * 64
# By the kind of record that each holds, the keys of a store.
KEYS = {
    "Run": ["runs/*/run.json"],
    "Entry": ["runs/*/chains/*/*", "runs/*/starts/*/*", "runs/*/reviews/*/journal/*"],
    "Pointer": ["runs/*/seals/*", "studies/*/freezes/*/*"],
    "Location": ["bundles/*"],
    "Split": ["runs/*/split.json"],
}
# By the kind of event, its fields that name records.
NAMED_BY_EVENTS = {
    "review opened": {"terms": "Terms", "packets": "Packet"},
    "review closed": {"outcome": "Outcome"},
    "diagnostic": {"verdict": "Verdict"},
}


def records(case):
    """The kind and the bytes of each record of the case's store and of its run or bundle."""
    for kind, patterns in KEYS.items():
        for pattern in patterns:
            yield from ((kind, path.read_bytes()) for path in (case.folder / "store").glob(pattern))
    if case.show["bundle"]:
        read, waiting = case.open_bundle().read, [("Bundle", case.show["bundle"])]
    else:
        read, waiting = lambda digest: case.run("cat", digest)[1].encode(), [("Freeze", case.show["freeze"])]
    seen = {None, WITHHELD}
    while waiting:
        kind, digest = waiting.pop()
        if digest not in seen:
            seen.add(digest)
            data = read(digest)
            yield kind, data
            if kind == "Bundle":
                seen.update(json.loads(data)["withheld"])
            # The last named comes first, so a run is seen before a journal's first entry names it.
            waiting += _named_by(kind, json.loads(data))


def _named_by(kind, record):
    if kind == "Bundle":
        heads = [*record["chains"].values(), *record["starts"], *record["reviews"]]
        yield from (("Entry", head) for head in heads)
        yield from (("Results", record["results"]), ("Publication", record["published"]))
        yield "Run", record["run"]
    elif kind == "Run":
        yield "Freeze", record["freeze"]
    elif kind == "Freeze":
        yield "Repositories", record["repositories"]
        yield from (("Results", digest) for digest in record["diagnostics"].values())
        inputs = record["contents"]["inputs"]
        by_path = inputs["files"] | inputs["folders"] | inputs["hidden"]
        yield from (("Opening", by_path[path]) for path in record["manifest"]["private"])
    elif kind == "Entry":
        yield "Entry", record["previous"]
        for field, named in NAMED_BY_EVENTS.get(record["event"]["kind"], {}).items():
            value = record["event"][field]
            yield from ((named, digest) for digest in (value.values() if field == "packets" else [value]))
