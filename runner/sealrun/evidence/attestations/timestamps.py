"""RFC 3161 timestamps. The message is the freeze itself, so the imprint is the freeze's digest."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sealrun.base.records import Digest, digest_of, hex_of
from sealrun.errors import EvidenceError, InputError, NotReadyError
from sealrun.evidence.attestations.attachments import MOST_BYTES
from sealrun.study.reading.text import decode_lines

if TYPE_CHECKING:
    from rfc3161_client import TimeStampResponse

_SECONDS = 30
_SHA256 = "2.16.840.1.101.3.4.2.1"
_CERTIFICATES = 0xA0


class Authority:
    """A timestamp server. Raises InputError for an address that cannot be one."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or "@" in parts.netloc:
            raise InputError("--timestamp takes the http or https address of an authority, with no password.")
        self.url = url

    def stamp(self, message: bytes) -> bytes:
        """The reply as it came. The authority is sent the message's digest and a nonce, and nothing else."""
        from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

        request = TimestampRequestBuilder().data(message).hash_algorithm(HashAlgorithm.SHA256).build()
        reply = self._post(request.as_bytes())
        try:
            if _read(digest_of(message), reply).tst_info.nonce != request.nonce:
                raise EvidenceError("it answers another request")
        except EvidenceError as error:
            raise self._failed(f"its reply cannot be used: {error}") from None
        return reply

    def _post(self, query: bytes) -> bytes:
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        try:
            request = Request(self.url, query, {"Content-Type": "application/timestamp-query"})
            with urlopen(request, timeout=_SECONDS) as response:
                return bytes(response.read(MOST_BYTES))
        except HTTPError as error:
            with error:
                raise self._failed(str(error)) from None
        except (OSError, HTTPException, ValueError) as error:
            raise self._failed(str(error)) from None

    def _failed(self, why: str) -> NotReadyError:
        return NotReadyError(
            f"No timestamp from {self.url}: {why}. The freeze is kept. Try again, or name another authority."
        )


class Roots:
    """The certificates that an auditor trusts to vouch for a timestamp authority."""

    def __init__(self, path: Path) -> None:
        from cryptography.x509 import InvalidVersion, load_pem_x509_certificates

        self.path = path
        try:
            self._certificates = load_pem_x509_certificates(decode_lines(path.read_bytes(), "").encode())
        except OSError as error:
            raise InputError(f"Cannot read the roots file {path}: {error.strerror}.") from None
        except (ValueError, InvalidVersion, InputError):
            raise InputError(f"{path} holds no certificate. Give the authority's roots as PEM.") from None

    def objection(self, subject: Digest, reply: bytes) -> str | None:
        """Why the timestamp is not to be believed, if it is not."""
        from cryptography.x509 import DuplicateExtension, InvalidVersion, UnsupportedGeneralNameType
        from rfc3161_client import VerificationError, VerifierBuilder

        verifier = VerifierBuilder(roots=self._certificates).build()
        malformed = (ValueError, DuplicateExtension, InvalidVersion, UnsupportedGeneralNameType)
        try:
            verifier.verify(_read(subject, reply), bytes.fromhex(hex_of(subject)))
        except (VerificationError, *malformed) as error:
            return str(error)
        return None


def stated_time(subject: Digest, reply: bytes) -> datetime:
    """The time that a timestamp gives, without checking who made it."""
    return _read(subject, reply).tst_info.gen_time.replace(tzinfo=UTC)


def _read(subject: Digest, reply: bytes) -> "TimeStampResponse":
    from rfc3161_client import decode_timestamp_response

    try:
        response = decode_timestamp_response(_in_der_order(reply))
        status, imprint = response.status, response.tst_info.message_imprint
    except (ValueError, IndexError):
        raise EvidenceError("it holds no RFC 3161 timestamp") from None
    if status != 0:
        raise EvidenceError(f"its status is {status}, not granted")
    if (imprint.hash_algorithm.dotted_string, imprint.message.hex()) != (_SHA256, hex_of(subject)):
        raise EvidenceError(f"it is not a timestamp of {subject}")
    return response


def _in_der_order(reply: bytes) -> bytes:
    """Authorities list their certificates in any order, and the library reads only sorted sets.

    No signature covers that order.
    """
    # The reply, its token, the token's content, and the signed data.
    element = reply
    for index in (1, 1, 0):
        element = _children(element)[index]
    for field in _children(element):
        if field[0] == _CERTIFICATES:
            certificates = _children(field)
            return reply.replace(b"".join(certificates), b"".join(sorted(certificates)), 1)
    return reply


def _children(element: bytes) -> list[bytes]:
    start, end = _contents(element, 0)
    found = []
    while start < end:
        stop = _contents(element, start)[1]
        found.append(element[start:stop])
        start = stop
    return found


def _contents(data: bytes, at: int) -> tuple[int, int]:
    """Where the contents of the DER element at `at` start and end."""
    start, first = at + 2, data[at + 1]
    if first < 0x80:
        return start, start + first
    after = start + first - 0x80
    return after, after + int.from_bytes(data[start:after])
