"""What all the chains of one supervisor share."""

from dataclasses import dataclass
from pathlib import Path

from sealrun.evidence.lineage import Start
from sealrun.evidence.reading import Evidence
from sealrun.gateway.client import Gateway
from sealrun.gateway.routes import Live, Scripted
from sealrun.runtime.sandbox import Sandbox
from sealrun.supervisor.brake import Brake
from sealrun.supervisor.ledger import Ledger
from sealrun.supervisor.scratch import RunFolder


@dataclass(frozen=True)
class Context:
    evidence: Evidence
    host: str
    folder: RunFolder
    sandbox: Sandbox
    gateway: Gateway
    brake: Brake
    ledger: Ledger
    start: Start
    # False if calls may only be collected. The two below are then empty.
    may_start: bool
    # Both by arm.
    upstreams: dict[str, Live | Scripted]
    tools: dict[str, Path]
