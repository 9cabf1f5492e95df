import pytest

from tests.support.forgery import Forgery
from tests.support.lab import CODEX, asking, shell, task
from tests.support.upstream import Upstream

pytestmark = [pytest.mark.engine, pytest.mark.long]


def test_a_replication_uses_only_the_auditors_provider_and_lists_its_deviations(lab, upstream):
    lab.env["THEIR_CHOICE"] = "a-secret-of-the-auditor"
    lab.write(actor=CODEX, providers={"main": {"base_url": upstream.base_url, "key_env": "THEIR_CHOICE"}})
    original = lab.json("run", lab.study)
    lab.scratch, lab.env["MINE"] = lab.root / "auditor", "the-auditors-own-key"
    assert "Name your own provider for main" in lab.cli("rerun", "latest", "--trust", exits=2)[1]
    with Upstream() as mine:
        options = ("--base-url", mine.base_url, "--key-env", "MINE", "--model", "gpt-6-sol")
        assert "--trust" in lab.cli("rerun", "latest", *options, exits=2)[1]
        again = lab.json("rerun", "latest", *options, "--trust")
    (request,) = mine.requests
    assert (request.headers["authorization"], request.body["model"]) == (
        "Bearer the-auditors-own-key",
        "gpt-6-sol",
    )
    assert (len(upstream.requests), again["arms"]["only"]["passed"]) == (1, 1)
    assert again["replication"]["bundle"] == original["bundle"]
    assert again["replication"]["deviations"][:2] == [
        f"provider main is {mine.base_url}, and was {upstream.base_url}",
        "arm only asks for gpt-6-sol, and asked for gpt-5.5",
    ]
    assert lab.verify(again["bundle"]).problems == ()


def test_a_scripted_study_is_replicated_live(lab, upstream):
    lab.run(actor=asking(), providers=lab.script({"say": "no"}))
    again = lab.json("rerun", "latest", "--base-url", upstream.base_url)
    assert (again["scripted"], again["arms"]["only"]["passed"]) == (False, 1)


def test_a_forged_exit_code_passes_verify_and_is_caught_by_running_the_check_again(lab):
    lab.run(actor=shell("true"), tasks=[task(checks=[{"id": "tests", "run": ["test", "-e", "work"]}])])
    assert b"1 test command ran again here" in lab.cli("verify", "latest", "--recheck")[0]
    forgery = Forgery(lab, "latest")
    forgery.chains["default/only/1/t"][2]["process"]["status"]["exit_code"] = 0
    (episode,) = forgery.results["episodes"]
    episode.update(status="passed", checks={"tests": True})
    episode["check_runs"][0]["exit_code"] = 0
    forgery.results["arms"]["only"].update(passed=1, failed=0)
    forged = forgery.seal()
    assert lab.verify(forged).ok
    (problem,) = lab.json("verify", forged, "--recheck", "--trust", exits=1)["problems"]
    assert problem == "default/only/1/t/1.1: check tests passes in the bundle, but fails now"
