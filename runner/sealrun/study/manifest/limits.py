"""`limits`, `schedule` and `retries`: how much each call may use, and when calls are made."""

from typing import Annotated

from pydantic import Field

from sealrun.base.records import Record, added
from sealrun.study.manifest.values import Count, Seconds
from sealrun.study.reading.document import Document

Cpus = Annotated[float, Field(ge=0.01, le=4096)]


class Retries(Record):
    """When a call is made again after a fault of the provider."""

    attempts: Annotated[int, Field(ge=0, le=100)] = 0
    """Further attempts at a call that ended in a provider's fault."""
    backoff_seconds: Annotated[float, Field(ge=0, le=86400)] = 5
    """The first wait. It doubles with each attempt, and a longer Retry-After wins."""
    max_wait_seconds: Seconds = 600
    """The longest wait before an attempt."""


class Schedule(Record):
    """The order in which chains run, and how many run at once."""

    seed: int = 1
    """Decides the order of the blocks."""
    arm_seed: int | None = None
    """Orders the arms within each block. By default `seed` does that too."""
    tasks_at_once: Count | None = None
    """The most blocks in progress at once."""
    concurrency: Annotated[int, Field(gt=0, le=256)] = 2
    """The most chains in progress at once."""


class Limits(Record):
    """The most that each call, check and episode may use."""

    call_seconds: Seconds = 600
    """The time limit of one call."""
    check_seconds: Seconds = 600
    """The time limit of one command check."""
    memory_mb: Annotated[int, Field(ge=32)] = 4096
    """The most memory for a container."""
    processes: Annotated[int, Field(ge=16)] = 1024
    """The most processes in a container."""
    output_mb: Count = 1024
    """The most bytes on each of stdout and stderr, in MiB."""
    workspace_mb: Count = 20480
    """The largest size of each of the workspace, HOME and the study's folders."""
    workspace_files: Count = 1_000_000
    """The most files in each of the workspace, HOME and the study's folders."""
    call_requests: Count = 1000
    """The most model requests in one call."""
    call_tokens: Count | None = None
    """The most tokens in one call."""
    call_cost: Annotated[float, Field(gt=0)] | None = None
    """The most money for one call. It needs `prices`."""
    replies: Annotated[int, Field(ge=0, le=1000)] = 3
    """The most replies to the actor in one episode."""
    calls: Annotated[int, Field(gt=0, le=1000)] = 4
    """The most calls in one episode."""
    cpus: Cpus | None = added(None)
    """The most processor time for a container, in cores."""
    fetch_mb: Count = added(4096)
    """The most that one call, check or service may download, in MiB."""


class TaskLimits(Record):
    """The limits that a task can have in place of the study's."""

    call_seconds: Seconds | None = None
    """The time limit of one call."""
    memory_mb: Annotated[int, Field(ge=32)] | None = None
    """The most memory for a container."""
    cpus: Cpus | None = None
    """The most processor time for a container, in cores."""


def check_limits(limits: Limits, document: Document) -> None:
    """Warn if `calls` and `replies` disagree, so that one of them can never be reached."""
    written = limits.model_fields_set
    if "replies" in written and limits.replies >= limits.calls:
        fix = f"Set `calls: {limits.replies + 1}` to allow them all."
        document.warn(
            ("limits", "replies"), f"{limits.calls} calls allow only {limits.calls - 1} replies. {fix}"
        )
    elif "calls" in written and "replies" not in written and limits.calls > limits.replies + 1:
        fix = f"Set `replies: {limits.calls - 1}` to allow them all."
        document.warn(
            ("limits", "calls"), f"{limits.replies} replies allow only {limits.replies + 1} calls. {fix}"
        )
