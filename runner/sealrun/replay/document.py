"""What a replay found: the document that `--json` prints."""

from typing import Literal

from sealrun.base.records import Digest, Record, added
from sealrun.scoring.diff import Diff

Kind = Literal["request", "response", "exit", "snapshot", "check", "result"]


class Difference(Record):
    """One way in which the replay differs from the record."""

    # Null only for an episode that has no call.
    call: str | None
    kind: Kind
    detail: str
    # From the recorded to the replayed: the hunks of a text, or the paths of a snapshot.
    patch: str | None = None
    files: Diff | None = None


class NotReplayable(Record):
    """A call or chain that was left out, and why."""

    call: str
    reason: str


class StandIn(Record):
    """An image that took the place of a frozen one."""

    reference: str
    frozen: Digest
    used: Digest


class Counts(Record):
    """How much a replay compared."""

    # Those that were run again.
    calls: int = 0
    exchanges: int = 0
    checks: int = 0
    snapshots: int = 0
    identical_snapshots: int = 0
    # Those that differ only in the content of volatile files.
    equivalent_snapshots: int = 0


class Replayed(Counts):
    """The result of a replay. It is `ok` if there is no difference."""

    format: Literal[1] = 1
    ok: bool
    run: str
    bundle: Digest | None
    scripted: bool
    differences: tuple[Difference, ...]
    not_replayable: tuple[NotReplayable, ...]
    stand_ins: tuple[StandIn, ...]
    # The files that differed in services' states, and that the study declares `unrepeatable`.
    unrepeated: tuple[str, ...] = added(())
