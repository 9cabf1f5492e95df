"""What journals hold: a chain's intents and receipts, and the events of each start of a supervisor."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from sealrun.base.bundled import Build
from sealrun.base.records import Digest, Many, Record, added
from sealrun.evidence.capture import Allowance, Doubt, Exchange, Process, Reached
from sealrun.evidence.fetches import Fetches
from sealrun.evidence.journals.review_entries import ReviewEvent


class Call(Record):
    """Everything that a call is given. It follows from the freeze and the journal so far."""

    id: str
    episode: str
    number: int
    attempt: int
    prompt: Digest
    workspace: Digest
    home: Digest
    conversation: str | None
    # By name, the state that an earlier call of the chain left to a service.
    states: dict[str, Digest] = added({})


class Intent(Record):
    """A supervisor is about to make this call. It is durable before the container starts."""

    kind: Literal["intent"] = "intent"
    at: AwareDatetime
    call: Call
    host: str
    allowance: Allowance
    # How long the gateway may retry each of its requests. That time comes on top of the allowance.
    retry_seconds: float = added(0)


# What an environment may allow beyond the usual isolation.
Relaxation = Literal["root", "writable_root"]


class ServiceReceipt(Record):
    """What one service did during a call."""

    # Its status has the time until the call's end, and `stopped: deadline` if it outlasted `stop_seconds`.
    process: Process
    stdout: Digest | None
    stderr: Digest | None
    # The snapshot of SEALRUN_STATE. Null if it was past the limits of a workspace.
    state: Digest | None
    # It had exited by itself before the actor did.
    ended_early: bool = False
    fetches: Fetches | None = None


class Receipt(Record):
    """What the supervisor recorded about one call, once its container had ended."""

    kind: Literal["receipt"] = "receipt"
    at: AwareDatetime
    call: str
    process: Process
    # Null where nothing was captured, which is not the same as an empty stream.
    stdout: Digest | None
    stderr: Digest | None
    workspace_before: Digest
    workspace: Digest | None
    home: Digest | None
    # The limit that the workspace or HOME went past, which is then why it has no snapshot.
    oversize: str | None = None
    # The disk was full when the call ended, so anything in it may have failed for that reason.
    disk_full: bool = False
    # The CLI's own trace files that this call wrote to, by their path in HOME.
    traces: dict[str, Digest] = {}
    gateway: Literal["none", "closed", "died"]
    exchanges: Many[Exchange] = ()
    relaxed: tuple[Relaxation, ...] = ()
    # How long the gateway's process stood still during the call.
    gateway_stall_seconds: float = added(0)
    # Null if the call had no proxy.
    fetches: Fetches | None = added(None)
    services: dict[str, ServiceReceipt] = added({})
    # For a container that is held: the command lines of the processes that are left in it, and a text with a
    # line for each path outside the workspace and HOME that was added (A), changed (C) or deleted (D).
    running: tuple[str, ...] = added(())
    outside: Digest | None = added(None)

    def proxies(self) -> list[tuple[str, Fetches]]:
        """What the actor and each service fetched, with who that was."""
        found = {"the actor": self.fetches} | {f"service {n}": s.fetches for n, s in self.services.items()}
        return [(who, fetches) for who, fetches in found.items() if fetches]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        """Otherwise a call could be judged on nothing, or on the workspace that it started from."""
        snapshots = self.oversize or (self.workspace and self.home)
        if self.process.status and not (self.stdout and self.stderr and snapshots):
            raise ValueError("a call that ran to its end has both streams and both snapshots")
        return self


class CheckReceipt(Record):
    """What the supervisor recorded about one run of a command check."""

    kind: Literal["check"] = "check"
    at: AwareDatetime
    call: str
    check: str
    # What the command saw: the call's snapshot under the check's hidden files.
    workspace: Digest
    process: Process
    stdout: Digest | None
    stderr: Digest | None
    relaxed: tuple[Relaxation, ...] = ()
    # The JUnit XML report that the command wrote, if the check names one.
    report: Digest | None = added(None)
    # How many of the hidden files were changed while the command ran.
    hidden_changed: int = added(0)
    fetches: Fetches | None = added(None)
    # By name, the files that it left in its `rewards` folder.
    rewards: dict[str, Digest] = added({})
    # A process that the actor had left wrote a report or a reward before the command started.
    forged: bool = added(False)
    reached: Reached | None = added(None)
    # How many of the image's programs that the check names had been replaced.
    programs_changed: int = added(0)
    # For a check in a container that a further step will use, the workspace and HOME as it left them.
    left_workspace: Digest | None = added(None)
    left_home: Digest | None = added(None)
    doubt: Doubt | None = added(None)
    # Processes that the actor had left were kept out of some of the check's folders.
    shut_out: bool = added(False)

    def proxies(self) -> list[tuple[str, Fetches]]:
        return [("a check", self.fetches)] if self.fetches else []


class Retry(Record):
    """The operator's decision to run an errored episode again, and with it the rest of its chain."""

    kind: Literal["retry"] = "retry"
    at: AwareDatetime
    episode: str
    reason: str


class Started(Record):
    """A supervisor began work on the run."""

    kind: Literal["started"] = "started"
    at: AwareDatetime
    sealrun: Build
    host: str
    # The archives of the images that this start put into the run, by image id.
    images: dict[Digest, Digest] = {}
    # The part of the run that it took, such as "shard 2/4". Null for all of it.
    part: str | None = None
    # The architectures of images that its engine ran by emulation.
    emulated: tuple[str, ...] = added(())


class Paused(Record):
    """The supervisor stopped early, and the run can be continued."""

    kind: Literal["paused"] = "paused"
    at: AwareDatetime
    reason: str


Recovery = Literal["adopted", "started", "gave up"]


class Recovered(Record):
    """What a supervisor did about a call that an earlier one had claimed."""

    kind: Literal["recovered"] = "recovered"
    at: AwareDatetime
    call: str
    action: Recovery


class Abandoned(Record):
    """The operator's decision to seal the run as incomplete."""

    kind: Literal["abandoned"] = "abandoned"
    at: AwareDatetime
    reason: str


class Diagnostic(Record):
    """A verdict on the run while it was open. It is a journal of one entry."""

    kind: Literal["diagnostic"] = "diagnostic"
    at: AwareDatetime
    sealrun: Build
    verdict: Digest


Event = (
    Intent
    | Receipt
    | CheckReceipt
    | Retry
    | Started
    | Paused
    | Recovered
    | Abandoned
    | Diagnostic
    | ReviewEvent
)


class Entry(Record):
    """One stored entry of a journal: an event, linked to what came before it."""

    # The digest of the entry before this one. A journal's first entry names the run's record.
    previous: Digest
    event: Annotated[Event, Field(discriminator="kind")]
