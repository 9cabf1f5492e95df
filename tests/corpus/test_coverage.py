"""The corpus holds all that format 1 can say. Its values are listed here, since later formats add more."""

import json
from collections import defaultdict

import pytest

from tests.corpus.cases import CASES
from tests.corpus.stored import records

CHECKS = ("file", "contains", "lacks", "response_contains", "run", "score", "correction")
FORMAT_1 = {
    "record": {
        *("Bundle", "Entry", "Freeze", "Location", "Opening", "Outcome", "Packet", "Pointer"),
        *("Publication", "Repositories", "Results", "Run", "Split", "Terms", "Verdict"),
    },
    "event": {
        *("intent", "receipt", "check", "retry", "started", "paused", "recovered", "abandoned", "diagnostic"),
        *("review opened", "asked", "answered", "imported", "review closed"),
    },
    "recovery": {"adopted", "started", "gave up"},
    "gateway": {"none", "closed", "died"},
    "ending": {"complete", "refused", "unreachable", "cut", "abandoned", "open"},
    "refusal": {"path", "malformed", "model", "search", "allowance", "unmetered", "faults", "size"},
    "state": {"open", "sealed"},
    "status": {"passed", "failed", "answered", "error", "pending"},
    "cause": {
        *("timeout", "out_of_memory", "actor_exit", "unresolved", "limit"),
        *("provider", "interrupted", "engine", "check"),
    },
    "answer": {"complete", "empty", "cut off"},
    "stop": {"deadline", "output", "lingered"},
    "check": {(kind, holds) for kind in CHECKS for holds in (True, False)},
    "actor": {"command", "codex", "claude-code", "memory-agent"},
    "review": {"review", "audit"},
    "audit rule": {"question", "read", "memory_write"},
    "feature": {
        *("setup", "user", "prices", "trial", "replication", "reconstructed", "superseded"),
        *("publication", "private publication", "signature", "timestamp", "export"),
    },
}


@pytest.fixture(scope="module")
def found(load):
    values = defaultdict(set)
    for case in map(load, CASES):
        stored = [(kind, json.loads(data)) for kind, data in records(case)]
        (manifest,) = [record["manifest"] for kind, record in stored if kind == "Freeze"]
        for topic, value in (*_in_records(stored), *_in_results(case.show, manifest)):
            values[topic].add(value)
        values["feature"].update(name for name, is_there in _features(case, manifest).items() if is_there)
    return values


@pytest.mark.parametrize("topic", FORMAT_1)
def test_the_corpus_has_every_value_of_format_1(found, topic):
    assert FORMAT_1[topic] - found[topic] == set()


def _in_records(stored):
    yield from (("record", kind) for kind, _ in stored)
    for event in (record["event"] for kind, record in stored if kind == "Entry"):
        yield from (("event", event["kind"]), ("recovery", event.get("action")))
        yield "gateway", event.get("gateway")
        for exchange in event.get("exchanges", ()):
            yield from (("ending", exchange["ending"]), ("refusal", exchange["refusal"]))


def _in_results(results, manifest):
    yield "state", results["state"]
    tasks = {task["id"]: task for task in manifest["tasks"]}
    for episode in results["episodes"]:
        yield from ((topic, episode[topic]) for topic in ("status", "cause", "answer"))
        yield from (("stop", call["stopped"]) for call in episode["calls"])
        yield "actor", manifest["arms"][episode["arm"]]["actor"]["cli"] or manifest["actor"]["cli"]
        for check in tasks[episode["task"]]["checks"]:
            kinds = {kind for kind in CHECKS if check[kind]}
            if kinds & {"contains", "lacks"}:
                kinds.remove("file")
            yield from (("check", (kind, episode["checks"].get(check["id"]))) for kind in kinds)
    for review in results["reviews"]:
        yield "review", review["kind"]
        yield from (("audit rule", flag["rule"]) for flag in (review["conduct"] or {"flags": ()})["flags"])


def _features(case, manifest):
    calls = [call for episode in case.show["episodes"] for call in episode["calls"]]
    return {
        "setup": case.show["setup"],
        "user": manifest["user"],
        "prices": any(call["cost"] for call in calls),
        "trial": case.show["diagnostic"],
        "replication": case.show["replication"],
        "reconstructed": any(call["reconstructed"] for call in calls),
        "superseded": any(call["superseded"] for call in calls),
        "publication": case.verify["published_from"],
        "private publication": case.verify["episodes_on_trust"],
        "signature": case.verify["attested"]["bundle_signed_by"],
        "timestamp": case.verify["attested"]["stamped_at"],
        "export": (case.folder / case.ref).is_file(),
    }
