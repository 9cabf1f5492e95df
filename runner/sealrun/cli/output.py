"""Results go to stdout. Progress and errors go to stderr."""

import json
import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from rich.console import Console, RenderableType
from rich.text import Text

from sealrun.base.records import Record
from sealrun.report.terminal.drawing import plain

R = TypeVar("R", bound=Record)

out = Console(highlight=False)
# Some CI runners give a job a terminal, and keep every redraw in its log.
_IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")
err = Console(highlight=False, stderr=True, force_interactive=False if _IN_CI else None)


def say(message: str, style: str = "") -> None:
    # Not wrapped, so that a command or a file:line in it can be copied.
    err.print(plain(message, style), soft_wrap=True)


def emit(document: R, as_json: bool, show: Callable[[R], Iterable[RenderableType]]) -> None:
    if as_json:
        print(json.dumps(document.model_dump(mode="json"), indent=1), flush=True)
        return
    for part in show(document):
        out.print(part, soft_wrap=isinstance(part, Text))
