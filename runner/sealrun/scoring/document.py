"""The results document, which `--json` prints and a bundle seals."""

from typing import Literal

from sealrun.evidence.capture import Usage
from sealrun.records import Digest, Record

ActorCause = Literal["timeout", "out_of_memory", "actor_exit", "unresolved", "limit"]
FaultCause = Literal["provider", "interrupted", "engine", "check"]
Cause = ActorCause | FaultCause
EpisodeStatus = Literal["passed", "failed", "answered", "error", "pending"]


class CallResult(Record):
    id: str
    number: int
    attempt: int
    exit_code: int | None
    seconds: float | None
    stopped: Literal["deadline", "output", "lingered"] | None
    cause: Cause | None
    detail: str | None
    response: str | None
    usage: Usage | None
    # Requests that went to the provider, and how many of those that it accepted reported no usage.
    requests: int
    usage_missing: int
    prompt: Digest
    stdout: Digest | None
    stderr: Digest | None
    workspace_before: Digest
    workspace: Digest | None
    warnings: tuple[str, ...]


class CheckResult(Record):
    """One run of a command check."""

    id: str
    call: str
    exit_code: int | None
    seconds: float | None
    stopped: Literal["deadline", "output", "lingered"] | None
    stdout: Digest | None
    stderr: Digest | None


class EpisodeResult(Record):
    id: str
    profile: str
    arm: str
    repetition: int
    task: str
    status: EpisodeStatus
    cause: Cause | None
    detail: str | None
    checks: dict[str, bool]
    measures: dict[str, bool | int | float | None]
    calls: tuple[CallResult, ...]
    check_runs: tuple[CheckResult, ...]


class ArmResult(Record):
    planned: int
    passed: int
    failed: int
    answered: int
    error: int
    pending: int
    scripted: bool
    calls: int
    usage: Usage | None
    usage_missing: int


class Results(Record):
    format: Literal[1] = 1
    run: str
    study: str
    question: str | None
    state: Literal["open", "sealed"]
    freeze: Digest
    bundle: Digest | None
    baseline: str
    # True if any arm's model was scripted. Such a run shows that the study works, not how a model behaves.
    scripted: bool
    earlier_runs: tuple[str, ...]
    episodes: tuple[EpisodeResult, ...]
    arms: dict[str, ArmResult]
