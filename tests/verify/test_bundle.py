import json
import shutil

import pytest

from sealrun.base.records import digest_of
from tests.support.forgery import Forgery
from tests.support.lab import Lab, asking, task

pytestmark = pytest.mark.engine

PLAIN, GUIDED = "default/plain/1/t", "default/guided/1/t"


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """`guided` passes and `plain` fails, each with a model exchange and a command check."""
    lab = Lab(tmp_path_factory.mktemp("honest"))
    lab.file("guided/AGENTS.md", "Say ok.")
    lab.file("hidden/check.sh", "test -e AGENTS.md")
    checks = [
        {"id": "said", "response_contains": "ok"},
        {"id": "tests", "run": ["sh", "check.sh"], "files": "hidden"},
    ]
    results = lab.run(
        actor=asking("print(ask(str(os.listdir())))"),
        providers=lab.script({"when": {"prompt": "AGENTS"}, "say": "ok"}, {"say": "no"}),
        arms={"plain": {}, "guided": {"files": "guided"}},
        tasks=[task(checks=checks)],
    )
    assert (results.arms["plain"].failed, results.arms["guided"].passed) == (1, 1)
    return lab


@pytest.fixture
def forgery(lab, honest):
    shutil.copytree(honest.store, lab.store)
    return Forgery(lab, "latest")


def test_the_forger_itself_leaves_no_mark(forgery):
    assert forgery.problems() == ""


def test_a_changed_score_is_caught(forgery):
    forgery.episode(PLAIN).update(status="passed", checks={"said": True, "tests": True})
    forgery.results["arms"]["plain"].update(passed=1, failed=0)
    problems = forgery.problems()
    assert f'{PLAIN}: status is sealed as "passed", but the evidence gives "failed"' in problems
    assert "results: arms.plain.passed is sealed as 1, but the evidence gives 0" in problems


def test_a_changed_response_or_token_count_is_caught(forgery):
    forgery.episode(PLAIN)["calls"][0]["response"] = "ok\n"
    forgery.episode(GUIDED)["calls"][0]["usage"]["input"] = 1
    problems = forgery.problems()
    assert f"{PLAIN}: calls[0].response" in problems
    assert f"{GUIDED}: calls[0].usage.input" in problems


def drop_plain(forgery):
    del forgery.chains[PLAIN]
    forgery.results["episodes"].remove(forgery.episode(PLAIN))
    forgery.results["arms"]["plain"].update(planned=0, failed=0, calls=0, usage=None)


def test_a_dropped_episode_is_caught(forgery):
    drop_plain(forgery)
    assert f"{PLAIN}: this episode was planned" in forgery.problems()


def test_an_episode_dropped_from_the_schedule_too_is_caught(forgery):
    drop_plain(forgery)
    (block,) = forgery.freeze["schedule"]
    block["chains"] = [chain for chain in block["chains"] if chain["id"] != PLAIN]
    assert "plans 2 episodes, but its schedule has 1" in forgery.problems()


def swapped(value):
    text = json.dumps(value).replace("plain", "\0").replace("guided", "plain").replace("\0", "guided")
    return json.loads(text)


def test_swapped_arm_labels_are_caught(forgery):
    forgery.chains, forgery.results = swapped(forgery.chains), swapped(forgery.results)
    problems = forgery.problems()
    for episode in (PLAIN, GUIDED):
        assert f"{episode}: the intent does not follow from the frozen study. It has workspace" in problems


def test_labels_swapped_in_the_freeze_too_are_caught_by_the_manifest(forgery):
    forgery.chains, forgery.results = swapped(forgery.chains), swapped(forgery.results)
    arms = forgery.freeze["manifest"]["arms"]
    arms["plain"], arms["guided"] = arms["guided"], arms["plain"]
    assert 'study.yaml gives arms.guided.files as "guided", but the freeze has null' in forgery.problems()


def test_a_check_removed_from_the_freeze_is_caught(forgery):
    forgery.freeze["manifest"]["tasks"][0]["checks"].pop()
    assert "tasks[0].checks as 2 items" in forgery.problems()


def test_a_check_receipt_from_another_workspace_is_caught(forgery):
    forgery.chains[PLAIN][-1] = forgery.chains[GUIDED][-1] | {"call": f"{PLAIN}/1.1"}
    assert f"{PLAIN}: the check receipt does not follow" in forgery.problems()


def test_a_silent_second_try_is_caught(forgery):
    forgery.chains[PLAIN] *= 2
    assert f"{PLAIN}: the journal has an entry (intent) that was not due" in forgery.problems()


def test_every_missing_object_is_named_with_its_call(forgery):
    lost = {PLAIN: digest_of(b"one"), GUIDED: digest_of(b"two")}
    for chain, digest in lost.items():
        forgery.chains[chain][1]["stderr"] = digest
    problems = forgery.problems()
    for chain, digest in lost.items():
        assert f"stderr of call {chain}/1.1: Object {digest} is missing" in problems


def test_a_bundle_that_is_not_published_may_withhold_nothing(forgery):
    digest = digest_of(b"private")
    forgery.chains[PLAIN][1]["stderr"] = forgery.episode(PLAIN)["calls"][0]["stderr"] = digest
    assert f"withheld: {digest} is left out" in forgery.problems(withheld=[digest])


def test_a_freeze_that_names_what_it_lacks_is_a_problem_and_no_crash(forgery):
    del forgery.freeze["launches"]["plain"]
    assert "names 'plain', but does not hold it" in forgery.problems()


def test_a_damaged_pack_is_named(forgery):
    for pack in forgery.lab.store.glob("runs/*/packs/*"):
        good = pack.read_bytes()
        pack.chmod(0o644)
        pack.write_bytes(good[: len(good) // 2])
        assert pack.name in "\n".join(forgery.lab.verify().problems)
        pack.write_bytes(good)
    assert forgery.lab.verify().ok


def test_a_key_added_to_the_frozen_manifest_is_caught(forgery):
    forgery.freeze["manifest"]["baseline"] = "guided"
    assert 'study.yaml gives baseline as null, but the freeze has "guided"' in forgery.problems()


def test_a_hidden_difference_between_arms_is_caught(forgery):
    forgery.freeze["launches"]["guided"]["env"]["HINT"] = "ok"
    assert "have the same actor, but start it differently" in forgery.problems()


def test_records_that_no_supervisor_writes_are_refused(forgery):
    forgery.chains[PLAIN][1]["workspace"] = None
    forgery.chains[GUIDED][0]["allowance"]["requests"] = None
    problems = forgery.problems(parent=digest_of(b"no bundle"))
    assert "has both streams and both snapshots" in problems
    assert f"{GUIDED}: the intent allows more" in problems
    assert "parent: Object" in problems
    forgery.freeze["schedule"][0]["chains"][0]["tasks"] = []
    assert "not a valid Freeze record" in forgery.problems()
