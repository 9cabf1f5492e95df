"""A store in an S3 bucket: one object for each key."""

import base64
import hashlib
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from sealrun.base.records import now
from sealrun.errors import InputError
from sealrun.store.backends.interface import (
    Backend,
    MissingKeyError,
    StagedFile,
    StoreUnavailableError,
    checked_key,
    checked_prefix,
    disk_errors,
    is_key,
    sweep_staged,
)
from sealrun.store.backends.s3_client import connect
from sealrun.store.objects.interface import MIB

PART_BYTES = 16 * MIB
PAGE_KEYS = 1000
# No key starts with a dot, so these two are in no listing.
PROBE = ".create-only"
VERSIONS = ".versions/"
_MAX_PARTS = 10_000
_ATTEMPTS = 5
_BLOCK = MIB
_CACHED_BLOCKS = 32
_WRITE_ID = "sealrun-write"
_ABSENT = ("NoSuchKey", "404")
_DENIED = ("AccessDenied", "403", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken")

_Read = Callable[[int, int], bytes]


@dataclass(frozen=True)
class Retention:
    """Object Lock for everything that is written."""

    days: int
    mode: str


def _code(error: BotoCoreError | ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", "")) if isinstance(error, ClientError) else ""


def _body(data: bytes) -> dict[str, Any]:
    md5 = hashlib.md5(data, usedforsecurity=False).digest()
    return {"Body": data, "ContentMD5": base64.b64encode(md5).decode()}


class S3Backend(Backend):
    """A store in an S3 bucket. Every write is conditional, so no key is overwritten."""

    def __init__(self, bucket: str, prefix: str, staging: Path, retention: Retention | None = None) -> None:
        self._bucket, self._prefix = bucket, checked_prefix(prefix)
        self.location = f"s3://{bucket}/{self._prefix}".removesuffix("/")
        # The version id of each key that this back end created, if the bucket keeps versions.
        self.versions: dict[str, str] = {}
        self._staging, self._retention = staging, retention
        self._probed = self._anonymous = False
        # A key never changes, and a pack's small objects are mostly read in order.
        self._block = lru_cache(_CACHED_BLOCKS)(self._read_block)
        try:
            with self._explained():
                self.client, self._anonymous = connect()
        except ValueError as error:
            raise InputError(
                f"Cannot use the store at {self.location}: {error}. Correct the AWS settings."
            ) from None

    @contextmanager
    def _explained(self, key: str | None = None) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            if key and _code(error) in _ABSENT:
                raise MissingKeyError(f"The store at {self.location} has no {key}.") from None
            raise StoreUnavailableError(
                f"Cannot use the store at {self.location}: {str(error).rstrip('.')}. "
                f"{self._advice(_code(error))}"
            ) from None

    def _advice(self, code: str) -> str:
        if code == "NoSuchBucket":
            return f"Create the bucket {self._bucket}, or correct its name."
        if code in _DENIED and self._anonymous:
            return (
                "No AWS credentials are configured, so the request was anonymous. Set AWS_PROFILE, or "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "or for an EC2 role AWS_EC2_METADATA_DISABLED=false."
            )
        if code in _DENIED:
            return "Check the AWS credentials and the bucket's policy."
        if code == "InvalidRequest" and self._retention:
            return "Enable Object Lock on the bucket, or unset SEALRUN_S3_LOCK_DAYS."
        return "Check the network, AWS_ENDPOINT_URL and the other AWS settings, then try again."

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def stage(self) -> StagedFile:
        with disk_errors(self._staging):
            self._staging.mkdir(mode=0o700, parents=True, exist_ok=True)
        return StagedFile(self._staging)

    def sweep(self, remove: bool) -> list[Path]:
        with disk_errors(self._staging):
            return sweep_staged(self._staging, remove)

    def create(self, key: str, data: bytes) -> bool:
        return self._create(checked_key(key), lambda start, length: data[start : start + length], len(data))

    def create_from(self, key: str, staged: StagedFile) -> bool:
        return self._create(checked_key(key), staged.read, staged.size)

    def _create(self, key: str, read: _Read, size: int) -> bool:
        with self._explained():
            self._require_create_only()
            reply = self._write(key, read, size, self._lock())
            if reply and (version := reply.get("VersionId", "null")) != "null":
                self.versions[key] = version
                if self._retention:
                    self._write(VERSIONS + key, lambda *_: version.encode(), len(version), self._lock())
        return reply is not None

    def _lock(self) -> dict[str, Any]:
        if self._retention is None:
            return {}
        until = now() + timedelta(days=self._retention.days)
        return {"ObjectLockMode": self._retention.mode, "ObjectLockRetainUntilDate": until}

    def _require_create_only(self) -> None:
        """A server that ignores the condition would let two supervisors overwrite each other's journals."""
        if not self._probed and all(self._write(PROBE, lambda *_: b"", 0, {}) for _ in range(2)):
            raise StoreUnavailableError(
                f"The server of {self.location} ignores If-None-Match, so it could overwrite evidence. "
                "Use a server that supports conditional writes."
            )
        self._probed = True

    def _write(self, key: str, read: _Read, size: int, lock: dict[str, Any]) -> dict[str, Any] | None:
        """The server's reply, or None if the key is another write's."""
        # Bytes alone could not tell this write from a rival's with the same bytes.
        write_id = secrets.token_hex(16)
        options = {"Metadata": {_WRITE_ID: write_id}, **lock}
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._send(key, read, size, options)
            except ClientError as error:
                code = _code(error)
                retried = attempt > 1 or error.response.get("ResponseMetadata", {}).get("RetryAttempts")
                if code == "PreconditionFailed" and not retried:
                    return None
                if code in ("PreconditionFailed", "NoSuchUpload") and (found := self._head(key)):
                    # An earlier attempt may have arrived, with only its reply lost.
                    marks = {name.lower(): value for name, value in found["Metadata"].items()}
                    return found if marks.get(_WRITE_ID) == write_id else None
                if code not in ("ConditionalRequestConflict", "NoSuchUpload") or attempt == _ATTEMPTS:
                    raise
                time.sleep(0.05 * 2**attempt)

    def _send(self, key: str, read: _Read, size: int, options: dict[str, Any]) -> dict[str, Any]:
        if size <= PART_BYTES:
            return dict(
                self.client.put_object(**self._at(key), **_body(read(0, size)), **options, IfNoneMatch="*")
            )
        begun = self.client.create_multipart_upload(**self._at(key), **options)
        upload = self._at(key) | {"UploadId": begun["UploadId"]}
        step, parts, reply = max(PART_BYTES, -(-size // _MAX_PARTS)), [], None
        try:
            for number, start in enumerate(range(0, size, step), 1):
                part = self.client.upload_part(**upload, PartNumber=number, **_body(read(start, step)))
                parts.append({"PartNumber": number, "ETag": part["ETag"]})
            reply = self.client.complete_multipart_upload(
                **upload, MultipartUpload={"Parts": parts}, IfNoneMatch="*"
            )
            return dict(reply)
        finally:
            if reply is None:
                # Parts that are left behind are charged for.
                with suppress(BotoCoreError, ClientError):
                    self.client.abort_multipart_upload(**upload)

    def _head(self, key: str) -> dict[str, Any] | None:
        with suppress(MissingKeyError), self._explained(key):
            return dict(self.client.head_object(**self._at(key)))
        return None

    def size(self, key: str) -> int:
        with self._explained(checked_key(key)):
            return int(self.client.head_object(**self._at(key))["ContentLength"])

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        if length is None:
            return self._get(key, f"{start}-" if start else None)[0]
        if length > _BLOCK:
            return self._get(key, f"{start}-{start + length - 1}")[0]
        number, offset = divmod(start, _BLOCK)
        data = self._block(key, number)[offset : offset + length]
        rest = offset + length - _BLOCK
        return data + self._block(key, number + 1)[:rest] if rest > 0 else data

    def _read_block(self, key: str, number: int) -> bytes:
        return self._get(key, f"{number * _BLOCK}-{(number + 1) * _BLOCK - 1}")[0]

    def read_tail(self, key: str, length: int) -> tuple[bytes, int]:
        return self._get(key, f"-{length}") if length else (b"", self.size(key))

    def _get(self, key: str, span: str | None) -> tuple[bytes, int]:
        """The bytes of an HTTP range, and the size of the whole value."""
        request = self._at(checked_key(key)) | ({"Range": f"bytes={span}"} if span else {})
        attempt = 0
        with self._explained(key):
            while True:
                attempt += 1
                try:
                    reply = self.client.get_object(**request)
                except ClientError as error:
                    if _code(error) == "InvalidRange":
                        return b"", self.size(key)
                    raise
                # boto3 retries a request, but not a body that breaks off.
                try:
                    with closing(reply["Body"]) as body:
                        data = body.read()
                except BotoCoreError:
                    if attempt == _ATTEMPTS:
                        raise
                else:
                    whole = reply.get("ContentRange", "").rpartition("/")[2]
                    return data, int(whole) if whole.isdecimal() else len(data)

    def keys(self, prefix: str) -> list[str]:
        return sorted(self._list(checked_prefix(prefix)))

    def children(self, prefix: str) -> list[str]:
        prefix = checked_prefix(prefix)
        return sorted({key.removeprefix(prefix) for key in self._list(prefix, Delimiter="/")})

    def _list(self, prefix: str, **options: str) -> Iterator[str]:
        with self._explained():
            for page in self.client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket,
                Prefix=self._prefix + prefix,
                PaginationConfig={"PageSize": PAGE_KEYS},
                **options,
            ):
                names = [item["Key"] for item in page.get("Contents", ())]
                names += [item["Prefix"].removesuffix("/") for item in page.get("CommonPrefixes", ())]
                keys = (name.removeprefix(self._prefix) for name in names)
                yield from (key for key in keys if is_key(key) and key.startswith(prefix))
