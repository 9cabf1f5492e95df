"""Studies of coding agents, with evidence that a stranger can check.

`__all__` is the public API. Every other name in this package may change.
"""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

from sealrun.errors import EvidenceError, InputError, NotReadyError, SealrunError

if TYPE_CHECKING:
    from sealrun.api import Bundle, PausedError, Row, open_bundle, plan_study, run_study

__all__ = [
    "Bundle",
    "EvidenceError",
    "InputError",
    "NotReadyError",
    "PausedError",
    "Row",
    "SealrunError",
    "open_bundle",
    "plan_study",
    "run_study",
]

# Without a handler, `logging` would print warnings on stderr.
logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> object:
    """Imported on first use, since every command loads this module."""
    if name not in __all__:
        raise AttributeError(f"module 'sealrun' has no attribute {name!r}")
    return getattr(import_module("sealrun.api"), name)
