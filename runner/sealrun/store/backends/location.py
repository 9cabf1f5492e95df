"""Turns the place that a user names into a back end."""

import os
import re
from pathlib import Path

from sealrun.base.settings import Settings
from sealrun.errors import InputError
from sealrun.store.backends.interface import Backend, is_key
from sealrun.store.backends.local import LocalBackend


def open_backend(location: str) -> Backend:
    """Open the store in a folder or at s3://bucket/prefix. Raises InputError for anything else.

    It creates nothing: a store comes into being with its first write.
    """
    if location.startswith("s3://"):
        return _open_bucket(location)
    if scheme := re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", location):
        raise InputError(f"A store at {scheme[0]} is not supported. Give a folder or s3://bucket/prefix.")
    if not location or "\0" in location:
        raise InputError(f"{location!r} cannot be the store. Give the path of a folder.")
    root = Path(os.path.expanduser(location))
    if os.path.exists(root) and not os.path.isdir(root):
        raise InputError(f"The store {location} is not a folder. Give the path of a folder.")
    return LocalBackend(root)


def _open_bucket(location: str) -> Backend:
    from sealrun.store.backends.s3 import Retention, S3Backend

    bucket, _, prefix = location.removeprefix("s3://").rstrip("/").partition("/")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{2,254}", bucket) or (prefix and not is_key(prefix)):
        raise InputError(
            f"{location!r} cannot be the store. Give s3://bucket/prefix, with a bucket's name and "
            "a prefix in which no part is empty or starts with a dot."
        )
    settings = Settings()
    retention = Retention(settings.s3_lock_days, settings.s3_lock_mode) if settings.s3_lock_days else None
    return S3Backend(bucket, prefix, settings.cache / "staging", retention)
