"""Turns the place that a user names into a back end."""

import os
import re
from pathlib import Path

from sealrun.errors import InputError
from sealrun.store.backend import Backend
from sealrun.store.local import LocalBackend


def open_backend(location: str) -> Backend:
    """Creates nothing: a store comes into being with its first write."""
    if scheme := re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", location):
        raise InputError(f"A store at {scheme[0]} is not supported. Give the path of a folder.")
    if not location or "\0" in location:
        raise InputError(f"{location!r} cannot be the store. Give the path of a folder.")
    root = Path(os.path.expanduser(location))
    if os.path.exists(root) and not os.path.isdir(root):
        raise InputError(f"The store {location} is not a folder. Give the path of a folder.")
    return LocalBackend(root)
