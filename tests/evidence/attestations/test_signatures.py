import subprocess
import tempfile
from pathlib import Path

import pytest

from sealrun.base.records import digest_of
from sealrun.errors import EvidenceError, InputError
from sealrun.evidence import keys
from sealrun.evidence.attestations.attachments import attached
from sealrun.evidence.attestations.signatures import Signer, Signers, is_signature_of
from tests.support.attesting import make_key
from tests.support.lab import until

SUBJECT = digest_of(b"a bundle")


@pytest.fixture(autouse=True)
def no_agent(monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


def signature(lab, key):
    Signer(key).sign(lab.catalog.backend, SUBJECT)
    (only,) = attached(lab.catalog.backend, SUBJECT, "sig")
    return only


def test_ssh_keygen_alone_checks_a_signature(lab):
    key, signers = make_key(lab.root, "ada")
    file = lab.store / keys.attestations(SUBJECT) / signature(lab, key).name
    command = ["ssh-keygen", "-Y", "verify", "-f", signers, "-I", "ada@example.org", "-n", "sealrun"]
    for digest, code in ((SUBJECT, 0), (digest_of(b"another"), 255)):
        done = subprocess.run([*command, "-s", file], input=f"{digest}\n".encode(), capture_output=True)
        assert done.returncode == code


def test_a_signature_holds_for_one_signer_and_one_subject(lab):
    (key, ada), (_, bob) = make_key(lab.root, "ada"), make_key(lab.root, "bob")
    data = signature(lab, key).data
    assert Signers(ada).principals(SUBJECT, data) == ["ada@example.org"]
    assert Signers(bob).principals(SUBJECT, data) == []
    assert Signers(ada).principals(digest_of(b"another"), data) == []
    assert is_signature_of(SUBJECT, data)
    assert not is_signature_of(digest_of(b"another"), data)


def test_a_signers_file_from_windows_names_the_same_signer(lab):
    key, signers = make_key(lab.root, "ada")
    data, text = signature(lab, key).data, signers.read_text().strip() + "\r\n"
    for encoding in ("utf-8-sig", "utf-16"):
        signers.write_bytes(text.encode(encoding))
        assert Signers(signers).principals(SUBJECT, data) == ["ada@example.org"]


def test_a_key_that_only_an_agent_holds_signs(lab, monkeypatch):
    key, signers = make_key(lab.root, "ada")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "agent"
        with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
            try:
                until(socket.exists)
                monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
                until(lambda: subprocess.run(["ssh-add", "-q", key]).returncode == 0, 20)
                key.unlink()
                data = signature(lab, key.with_suffix(".pub")).data
            finally:
                agent.terminate()
    assert Signers(signers).principals(SUBJECT, data) == ["ada@example.org"]


def test_unusable_keys_and_signers_are_refused(lab):
    key, signers = make_key(lab.root, "ada")
    key.unlink()
    for bad in (key, key.with_suffix(".pub"), signers, lab.root):
        with pytest.raises(InputError, match="key"):
            Signer(bad)
    for bad in (key, key.with_suffix(".pub"), lab.root):
        with pytest.raises(InputError, match="signer"):
            Signers(bad)


def test_a_changed_attestation_is_damage(lab):
    file = lab.store / keys.attestations(SUBJECT) / signature(lab, make_key(lab.root, "ada")[0]).name
    data = file.read_bytes()
    file.unlink()
    file.write_bytes(data + b"\n")
    with pytest.raises(EvidenceError, match="damaged"):
        attached(lab.catalog.backend, SUBJECT, "sig")
