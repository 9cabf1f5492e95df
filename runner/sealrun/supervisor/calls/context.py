"""What it takes to make calls. A run, a canary and a replay each have their own."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from sealrun.evidence.fetches import Fetches
from sealrun.evidence.journals.entries import Call
from sealrun.evidence.journals.start import Start
from sealrun.evidence.run_evidence import Evidence
from sealrun.gateway.client import Gateway
from sealrun.gateway.routes import Live, Scripted, Upstream
from sealrun.runtime.sandbox import Sandbox
from sealrun.store.objects.interface import ObjectWriter
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.budget.ledger import Ledger
from sealrun.supervisor.calls.scratch import RunFolder
from sealrun.supervisor.running.pause_policy import PausePolicy
from sealrun.supervisor.running.throttle import Throttle


@dataclass(frozen=True)
class CallResources:
    """What calls and checks need: the study, a sandbox, the gateway, and where to put their objects."""

    study: FrozenStudy
    host: str
    folder: RunFolder
    sandbox: Sandbox
    gateway: Gateway
    # Opens a place for a call's objects, which are safe once its block has ended.
    batch: Callable[[], AbstractContextManager[ObjectWriter]]
    upstream: Callable[[Chain, Call], Upstream | None]
    # The CLIs' folders, by arm.
    tools: dict[str, Path]
    throttle: Throttle = field(default_factory=Throttle)
    # For a replay, what each job fetched, by its name. Then no host is asked.
    recorded: Mapping[str, Fetches | None] | None = None
    # By arm and model, those that take the place of `upstream`. A canary and a replay have none.
    other_upstreams: Mapping[str, dict[str, Live | Scripted]] = field(default_factory=dict)


@dataclass(frozen=True)
class RunContext:
    """What all the chains of one supervisor share."""

    resources: CallResources
    evidence: Evidence
    pause_policy: PausePolicy
    ledger: Ledger
    start: Start
    # False if calls may only be collected.
    may_start: bool
