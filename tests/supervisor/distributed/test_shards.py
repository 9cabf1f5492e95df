"""Shards run each block once, on a shared store or on stores of their own."""

import json
import shutil

import pytest

from sealrun.errors import InputError
from sealrun.evidence.shards import Shard
from tests.support.crashes import holding, kill, left
from tests.support.lab import asking, task, until

ARMS = {"a": {}, "b": {}}


def write(lab, upstream, tasks="pqr", **keys):
    lab.write(
        actor=asking(), providers=upstream.providers, arms=ARMS, tasks=[task(t, t) for t in tasks], **keys
    )


def asked(upstream):
    return "".join(sorted(request.body["messages"][0]["content"] for request in upstream.requests))


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "1/0", "a/b", "1/2/3", ""])
def test_a_shard_is_k_of_n(text):
    with pytest.raises(InputError, match="K from 1 to N"):
        Shard.parse(text)


@pytest.mark.engine
@pytest.mark.long
def test_shards_that_start_together_make_one_run_and_a_late_one_spends_nothing(lab, upstream):
    write(lab, upstream)
    shards = [lab.start("run", lab.study, "--shard", f"{k}/4", "--json") for k in (1, 2, 3, 4)]
    ends = [(*shard.communicate(timeout=200), shard.returncode) for shard in shards]
    assert [code for _, _, code in ends] == [0] * 4, ends
    assert len({json.loads(out)["run"] for out, _, _ in ends}) == 1
    late = lab.json("run", lab.study, "--shard", "2/4")
    assert (late["state"], asked(upstream), lab.verify().problems) == ("sealed", "ppqqrr", ())
    assert sorted(moment["detail"][-3:] for moment in late["lineage"]) == ["1/4", "2/4", "3/4"]
    assert (left(lab), list(lab.scratch.glob("runs/*"))) == ([], [])


@pytest.mark.engine
@pytest.mark.long
def test_a_shard_keeps_to_its_blocks_and_its_share_of_the_budget(lab, upstream):
    write(lab, upstream, "pqrs", budget={"requests": 6})
    out, err = lab.cli("run", lab.study, "--shard", "1/2", "--json", exits=4)
    done = [(e["task"], e["arm"]) for e in json.loads(out)["episodes"] if e["status"] != "pending"]
    assert sorted(done) == [(done[0][0], "a"), (done[0][0], "b")]
    assert "--shard 1/2" in err
    assert "would overlap" in lab.cli("run", lab.study, "--shard", "1/3", exits=2)[1]


@pytest.mark.engine
@pytest.mark.long
def test_a_killed_shard_is_resumed_and_a_live_one_is_not_doubled(lab):
    with holding(lab, hold=1) as held:
        lab.write(actor=asking(), providers=held.upstream.providers, tasks=[task(t, t) for t in "pq"])
        first = lab.start("run", lab.study, "--shard", "1/2")
        held.processes.append(first)
        until(lambda: held.prompts)
        for again in (["--shard", "1/2"], []):
            assert "Another supervisor" in lab.cli("run", lab.study, *again, exits=3)[1]
        assert "stays open for 1/2" in lab.cli("run", lab.study, "--shard", "2/2")[1]
        kill(first)
        held.release.set()
        results = lab.json("run", lab.study, "--shard", "1/2")
        assert (results["arms"]["only"]["passed"], sorted(held.prompts)) == (2, ["p", "q"])


@pytest.mark.engine
@pytest.mark.long
def test_stores_of_their_own_are_merged_and_gaps_and_overlaps_are_named(lab, upstream):
    write(lab, upstream, "pq")
    lab.cli("freeze", lab.study)
    for name, shard in {"one": "1/2", "two": "2/2", "twice": "1/2"}.items():
        shutil.copytree(lab.store, lab.root / name)
        assert lab.json("run", lab.study, "--shard", shard, "--store", name)["state"] == "open"
    assert "overlap" in lab.cli("merge", "one", "twice", "two", exits=1)[1]
    assert lab.catalog.runs() == []
    assert "missing or unfinished: 2/2" in lab.cli("merge", "one", exits=4)[1]
    merged = lab.json("merge", "one", "two")
    assert [arm["passed"] for arm in merged["arms"].values()] == [2, 2]
    assert (len(merged["lineage"]), lab.verify().problems) == (2, ())
    assert lab.json("merge", "two", "one")["bundle"] == merged["bundle"]
