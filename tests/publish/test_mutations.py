"""No change to a bundle alters what is reported and still verifies, but for a forgery of raw evidence."""

import json
import random
import re
import zipfile
from collections import Counter

import pytest

from sealrun.base.records import WITHHELD, digest_of
from sealrun.errors import InputError, SealrunError
from sealrun.evidence import exports
from sealrun.report.content.presented import present
from sealrun.verify.bundle import verify
from tests.support.bags import Bag, compact, exported_lab, read_folder

pytestmark = pytest.mark.engine

# What was observed once, and that nothing else in a bundle follows from. Only a signature protects these.
RAW = {
    "the supervisor's start time": r"started\.event\.at",
    "the supervisor's host, shard and build": r"started\.event\.(host|part|sealrun\.\w+)",
    "how much output was over the limit": r"receipt\.event\.process\.status\.std(out|err)_dropped",
}


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    return read_folder(exported_lab(tmp_path_factory.mktemp("honest")).root / "bag")


def records_of(evidence):
    journals = [*evidence.starts(), *map(evidence.journal, evidence.study.chains)]
    return [
        ("bundle", evidence.bundle_digest),
        ("run", evidence.run_digest),
        ("freeze", evidence.study.digest),
        ("results", evidence.bundle.results),
        *((line.event.kind, line.digest) for journal in journals for line in journal.lines),
    ]


def fields(value, path=()):
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in inside:
        yield (*path, key)
        yield from fields(inner, (*path, key))


def another(value, digests, rng):
    """Mostly a value that the record's type still allows."""
    if value is None or rng.random() < 0.1:
        return rng.choice([None, 0, -1, 1, 2**63, 1e308, True, "", "x", [], {}, rng.choice(digests)])
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + rng.choice([-1, 1, 1000])
    if isinstance(value, list):
        return rng.choice([value[::-1], value[1:], value + (value[:1] or ["0123456789ab-1"])])
    if isinstance(value, dict):
        return rng.choice([dict(reversed(value.items())), value | {"x": next(iter(value.values()), "x")}])
    if value.startswith("sha256:"):
        return rng.choice(digests)
    return re.sub(r"\d", lambda digit: str((int(digit[0]) + 1) % 10), value, count=1) + "x" * value.isalpha()


def edit_field(bag, rng):
    kind, digest = rng.choice(records_of(bag.find()))
    holder = record = bag.read(digest)
    *outer, last = rng.choice(list(fields(record)))
    for key in outer:
        holder = holder[key]
    if rng.random() < 0.15:
        del holder[last]
    else:
        digests = [f"sha256:{name[-64:]}" for name in bag.files if name.startswith(exports.OBJECTS)]
        holder[last] = another(holder[last], digests, rng)
    bag.replace(digest, compact(record)).tidy()
    return ".".join(map(str, [kind, *outer, last]))


def relink_journal(bag, rng):
    evidence = bag.find()
    journal = evidence.journal(evidence.study.chains[0])
    events = [json.loads(line.data)["event"] for line in journal.lines]
    how, (one, other) = rng.choice(["drop", "add", "reorder"]), rng.sample(range(len(events)), 2)
    if how == "reorder":
        events[one], events[other] = events[other], events[one]
    elif how == "add":
        events.insert(one, events[other])
    else:
        del events[one]
    head = evidence.run_digest
    for event in events:
        head = bag.put(compact({"previous": head, "event": event}))
    bundle = bag.read(evidence.bundle_digest) | {"chains": {evidence.study.chains[0].id: head}}
    bag.replace(evidence.bundle_digest, compact(bundle)).tidy()
    return f"journal: {how}"


def damage_file(bag, rng):
    how, name = rng.choice(["flip", "drop", "add", "reorder"]), rng.choice(sorted(bag.files))
    data = bytearray(bag.files[name] or b"\0")
    if how == "flip":
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        bag.files[name] = bytes(data)
    elif how == "drop":
        del bag.files[name]
    elif how == "add":
        bag.put(rng.randbytes(8))
    else:
        other = rng.choice(sorted(bag.files.keys() - {name}))
        bag.files[name], bag.files[other] = bag.files[other], bag.files[name]
    return f"file: {how}"


def reported(bag):
    """As `show --json` has it, with the old names of a bundle, freeze and run that were hashed again."""
    text = json.dumps(present(bag.find()).model_dump(mode="json"), sort_keys=True)
    for new, old in bag.renamed.items():
        text = text.replace(new, old).replace(f"{new[:12]}-", f"{old[:12]}-")
    return text


def outcome(bag, what, before):
    try:
        holds = verify(bag, "").ok
    except InputError:
        # Such as for a CLI that only a newer sealrun could know.
        return "refused"
    if not holds:
        try:
            reported(bag)
        except SealrunError:
            return "caught, and not shown"
        return "caught"
    if not what.startswith("file") and reported(bag) == before:
        return "changes nothing"
    return next((name for name, pattern in RAW.items() if re.fullmatch(pattern, what)), f"MISSED {what}")


def test_the_forger_itself_leaves_no_mark(honest):
    bag = Bag(honest)
    freeze = bag.find().study.digest
    bag.replace(freeze, json.dumps(bag.read(freeze), indent=1).encode()).tidy()
    assert bag.find().study.digest != freeze
    assert outcome(bag, "freeze", reported(Bag(honest))) == "changes nothing"


def test_a_thousand_mutations_are_caught_or_change_nothing_or_forge_raw_evidence(honest):
    before, counts = reported(Bag(honest)), Counter()
    for seed, mutate in enumerate([damage_file] * 250 + [relink_journal] * 50 + [edit_field] * 700):
        bag = Bag(honest)
        counts[outcome(bag, mutate(bag, random.Random(seed)), before)] += 1
    print(dict(counts))
    assert [name for name in counts if name.startswith("MISSED")] == []
    assert counts["caught"] + counts["caught, and not shown"] > 600


def published():
    with zipfile.ZipFile("artifacts/reference/format-1.zip") as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        return Bag({name.partition("/")[2]: archive.read(name) for name in names})


def resealed(bag, **changes):
    digest = bag.find().bundle_digest
    return verify(bag.replace(digest, compact(bag.read(digest) | changes)).tidy(), "")


@pytest.mark.parametrize("part", ["chains", "results", "reviews"])
@pytest.mark.parametrize("hidden", ["made up", "zeros", "parent"])
def test_withholding_cannot_hide_what_a_score_rests_on(part, hidden):
    bag = published()
    bundle = bag.find().bundle
    digest = {"made up": digest_of(b"none"), "zeros": WITHHELD, "parent": bundle.parent}[hidden]
    swapped = {"chains": dict.fromkeys(bundle.chains, digest), "results": digest, "reviews": [digest]}
    assert resealed(published()).ok
    assert not resealed(bag, **{part: swapped[part]}, withheld=sorted({*bundle.withheld, digest})).ok


def test_a_publication_cannot_drop_its_reviews_quietly():
    assert "a review of" in resealed(published(), reviews=[]).problems[0]
    bag = published()
    record = bag.read(bag.find().bundle.published) | {"reviews_withheld": 2}
    verdict = resealed(bag, reviews=[], published=bag.put(compact(record)))
    assert "no chain was given private inputs" in verdict.problems[0]
