"""SSH signatures on digests. OpenSSH makes and checks them, so sealrun never reads a private key."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sealrun.base.records import Digest
from sealrun.errors import InputError, NotReadyError
from sealrun.evidence.attestations.attachments import attach
from sealrun.store.backends.interface import Backend
from sealrun.study.reading.text import decode_lines

NAMESPACE = "sealrun"
_SIGNER_LINE = re.compile(rb"^[ \t]*[^#\s]\S*[ \t].*?(?:ssh|ecdsa|sk|rsa)-\S+[ \t]+AAAA", re.MULTILINE)


class Signer:
    """Signs freezes and bundles. Raises InputError at once if the key cannot sign.

    `key` is a private key's file, or the public half of a key that an agent holds.
    """

    def __init__(self, key: Path) -> None:
        self._key = key.absolute()
        if not self._key.is_file():
            raise InputError(f"There is no key file {key}. Make one with: ssh-keygen -t ed25519 -f FILE")
        # Tried now, so that a bad key is not first met at the end of a long run.
        self._sign(b"A trial of this key. It vouches for nothing.\n")

    def sign(self, backend: Backend, subject: Digest) -> None:
        attach(backend, subject, "sig", self._sign(_message(subject)))

    def _sign(self, message: bytes) -> bytes:
        done = _keygen(message, "sign", "-f", self._key, "-n", NAMESPACE)
        if done.returncode or not done.stdout:
            said = done.stderr.decode(errors="replace").strip().splitlines()
            raise InputError(
                f"ssh-keygen cannot sign with {self._key}: {said[-1] if said else 'it gave no reason'}\n"
                "Give an OpenSSH private key that only you can read, with LF line endings, "
                "or the .pub file of a key in your agent."
            )
        return done.stdout


class Signers:
    """The people whom an auditor trusts, read from an OpenSSH `allowed_signers` file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            # Read once, since it may be a pipe.
            data = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read the signers file {path}: {error.strerror}.") from None
        # ssh-keygen would take a byte-order mark for part of the first name, and cannot read UTF-16.
        self._lines = decode_lines(data, str(path)).encode()
        if not _SIGNER_LINE.search(self._lines):
            raise InputError(
                f"{path} lists no signer. Each line is a name and then a public key, as in: "
                "ada@example.org ssh-ed25519 AAAA..."
            )

    def principals(self, subject: Digest, signature: bytes) -> list[str]:
        """Those of the listed names for whom the signature holds."""
        with _file(signature) as signed, _file(self._lines) as allowed:
            files = ("-f", allowed, "-s", signed)
            named = _keygen(b"", "find-principals", *files).stdout.decode(errors="replace").splitlines()
            return [
                name
                for name in named
                if not _keygen(_message(subject), "verify", *files, "-n", NAMESPACE, "-I", name).returncode
            ]


def can_check() -> bool:
    """Whether ssh-keygen, which checks signatures, is installed."""
    return shutil.which("ssh-keygen") is not None


def is_signature_of(subject: Digest, signature: bytes) -> bool:
    """Whether this is a valid signature of the digest, by any key, trusted or not."""
    with _file(signature) as signed:
        return not _keygen(_message(subject), "check-novalidate", "-n", NAMESPACE, "-s", signed).returncode


def _message(subject: Digest) -> bytes:
    """As `echo` prints it."""
    return f"{subject}\n".encode()


@contextmanager
def _file(data: bytes) -> Iterator[str]:
    with tempfile.NamedTemporaryFile(prefix="sealrun-") as file:
        file.write(data)
        file.flush()
        yield file.name


def _keygen(message: bytes, *arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
    # No time limit, since it may be waiting for a passphrase or a touch.
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=message, capture_output=True)
    except FileNotFoundError:
        raise NotReadyError(
            "Signatures need ssh-keygen, from OpenSSH 8.2 or later. On Debian, install openssh-client."
        ) from None
