"""What the supervisor tells the gateway, and what it hears back."""

from pathlib import Path

from pydantic import ConfigDict, Field

from sealrun.evidence.capture import Allowance
from sealrun.records import Record
from sealrun.study.manifest import Price
from sealrun.study.script import Script


class Live(Record):
    model_config = ConfigDict(hide_input_in_errors=True)

    base_url: str
    key: str | None = Field(default=None, repr=False)
    silence_seconds: float = 300


class Scripted(Record):
    script: Script


Upstream = Live | Scripted


class Route(Record):
    """One call's way to its model."""

    model_config = ConfigDict(hide_input_in_errors=True)

    provider: Upstream
    model: str | None
    allowance: Allowance
    price: Price | None = None
    web_search: bool = False
    socket: Path
    spool: Path
    # These tell a gateway that has lost its supervisor when the call is over.
    started_file: Path
    status_file: Path
    seconds: float
    grace_seconds: float = 20


class Order(Record):
    """Opens `route`, or without one closes `spool`."""

    model_config = ConfigDict(hide_input_in_errors=True)

    number: int
    spool: Path
    route: Route | None = None


class Outcome(Record):
    number: int
    error: str | None = None
