import subprocess

import pytest

from tests.support.lab import CODEX, Lab, task

pytestmark = [pytest.mark.engine, pytest.mark.long]


def test_an_author_signs_ci_pushes_and_a_stranger_verifies_and_replays(lab, minio):
    author, key, signers = lab, lab.root / "key", lab.root / "allowed_signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"author@example.org {key.with_suffix('.pub').read_text()}")
    rules = [{"when": {"step": 0}, "reasoning": "PRIVATE", "run": "echo ok > out"}, {"say": "done"}]
    author.write(
        actor=CODEX, providers=author.script(*rules), tasks=[task(checks=[{"id": "c", "file": "out"}])]
    )
    author.cli("freeze", author.study, "--sign", key)
    original = author.json("run", author.study, "--sign", key)
    digest = author.json("publish", original["bundle"])["bundle"]
    author.cli("sign", digest, "--key", key)

    ci, url = Lab(lab.root), f"s3://{minio.bucket(public=True)}/studies"
    ci.env = minio.env
    ci.cli("push", digest, url)

    (lab.root / "auditor").mkdir()
    auditor = Lab(lab.root / "auditor")
    auditor.env = minio.anonymous_env | {"DOCKER_HOST": f"unix://{lab.root}/no-engine"}
    auditor.cli("pull", digest, url)
    verdict = auditor.json("verify", digest, "--signers", signers)
    assert (
        verdict["attested"]["bundle_signed_by"]
        == verdict["attested"]["freeze_signed_by"]
        == ["author@example.org"]
    )
    assert auditor.json("show", digest)["arms"] == original["arms"]
    assert "No run or bundle" in auditor.cli("show", original["bundle"], exits=2)[1]

    auditor.env = {"SEALRUN_CACHE": str(auditor.root / "cache")}
    assert auditor.json("replay", digest, "--trust")["ok"]
