"""Every operation that the command line offers. None prints, and bad input raises a `SealrunError`.

`public` holds what `sealrun` exports, and the other modules may change. Each is imported when it is first
used, as in `api.results.show(...)`, so that `--help` is quick and reading a bundle does not load Docker.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

import sealrun

if TYPE_CHECKING:
    from sealrun.api import checks as checks
    from sealrun.api import commits as commits
    from sealrun.api import context as context
    from sealrun.api import demo as demo
    from sealrun.api import evaluation as evaluation
    from sealrun.api import freezes as freezes
    from sealrun.api import plans as plans
    from sealrun.api import reports as reports
    from sealrun.api import results as results
    from sealrun.api import reviews as reviews
    from sealrun.api import runs as runs
    from sealrun.api import sharing as sharing
    from sealrun.api import studies as studies
    from sealrun.api import upkeep as upkeep
    from sealrun.api.public import *  # noqa: F403
else:
    __all__ = sealrun.__all__


def __getattr__(name: str) -> object:
    if name in sealrun.__all__:
        return getattr(import_module("sealrun.api.public"), name)
    if not find_spec(f"sealrun.api.{name}"):
        raise AttributeError(f"module 'sealrun.api' has no attribute {name!r}")
    return import_module(f"sealrun.api.{name}")
