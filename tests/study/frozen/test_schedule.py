from sealrun.study.frozen.schedule import make_schedule
from sealrun.study.manifest.root import Manifest
from tests.support.study_folder import TASK


def schedule(**keys):
    tasks = [{**TASK, "id": name} for name in "xy"]
    arms = {name: {} for name in "abc"}
    return make_schedule(Manifest(format=1, name="n", arms=arms, tasks=tasks, repetitions=2, **keys))


def test_one_seed_gives_one_order_on_every_python():
    blocks = schedule(schedule={"seed": 7})
    assert [[chain.id.removeprefix("default/") for chain in block.chains] for block in blocks] == [
        ["c/1/y", "b/1/y", "a/1/y"],
        ["a/1/x", "c/1/x", "b/1/x"],
        ["a/2/x", "c/2/x", "b/2/x"],
        ["c/2/y", "b/2/y", "a/2/y"],
    ]
    assert schedule(schedule={"seed": 8}) != blocks


def test_a_chain_keeps_its_tasks_in_order():
    blocks = schedule(chain=True, profiles={"P": {}, "Q": {}})
    chains = {chain.id: chain for block in blocks for chain in block.chains}
    assert set(chains) == {f"{p}/{arm}/{n}" for p in "PQ" for arm in "abc" for n in (1, 2)}
    assert {chain.tasks for chain in chains.values()} == {("x", "y")}
    assert chains["Q/b/2"].episode_id("y") == "Q/b/2/y"
