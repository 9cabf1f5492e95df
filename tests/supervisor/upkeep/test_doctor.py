import pytest

from sealrun.supervisor.upkeep.doctor import diagnose
from tests.support.lab import CODEX, asking

LIVE = {"main": {"base_url": "http://127.0.0.1:9/v1", "key_env": "LAB_KEY"}}


def by_name(findings):
    return {each["requirement"]: (each["status"], each["detail"]) for each in findings}


@pytest.mark.engine
def test_a_ready_machine_passes_and_no_provider_or_store_is_touched(lab, upstream):
    lab.env = {"LAB_KEY": "sk-not-for-printing", "SEALRUN_TRANSPORT": "files"}
    lab.write(actor=CODEX, providers={"main": {"base_url": upstream.base_url, "key_env": "LAB_KEY"}})
    stdout, stderr = lab.cli("doctor", lab.study)
    assert [line.split()[0] for line in stdout.decode().splitlines()] == ["ok"] * 12
    assert b"through files" in stdout
    assert b"codex 0.162.0 starts" in stdout
    assert "sk-not" not in stdout.decode() + stderr
    assert "Next: sealrun run" in stderr
    assert (upstream.requests, lab.store.exists()) == ([], False)


def test_every_failure_is_reported_at_once_with_its_remedy(lab):
    lab.write(actor=asking(), providers=LIVE)
    lab.store.write_text("a file")
    lab.env = {"DOCKER_HOST": f"unix://{lab.root}/none.sock"}
    diagnosis = lab.json("doctor", lab.study, exits=3)
    found = by_name(diagnosis["findings"])
    assert not diagnosis["ok"]
    for name, remedy in (
        ("engine", "unset DOCKER_HOST"),
        ("store", "a folder"),
        ("keys", "LAB_KEY is not set"),
    ):
        assert found[name][0] == "failed"
        assert remedy in found[name][1]
    assert found["gateway"] == found["actors"] == ("skipped", "mend `engine` first")
    assert found["scratch"][0] == found["study"][0] == "ok"


@pytest.mark.engine
def test_a_study_that_is_not_valid_is_bad_input_and_the_machine_is_still_tested(lab):
    lab.write(actor=asking(), providers=LIVE, repetitons=2)
    diagnosis = diagnose(lab.settings, lab.study, print)
    found = by_name(diagnosis.model_dump()["findings"])
    assert (diagnosis.exit_code, found["study"][0], found["keys"][0]) == (2, "failed", "skipped")
    assert "repetitions" in found["study"][1]
    assert found["gateway"] == (
        "ok",
        "a container with no network reached a scripted model, through a socket",
    )
