"""What `verify` found."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from sealrun.base.records import Digest, Record, added
from sealrun.errors import EvidenceError
from sealrun.verify.abilities import Abilities


class Attested(Record):
    """What signatures and timestamps prove, and what is only said."""

    # Principals from the auditor's signers. Empty if none were given.
    freeze_signed_by: tuple[str, ...] = ()
    bundle_signed_by: tuple[str, ...] = ()
    unchecked_signatures: int = 0
    # The freeze existed by then, says an authority that the auditor's roots vouch for.
    stamped_at: datetime | None = None
    # By the operator's clock.
    first_call: datetime | None = None
    claims: tuple[str, ...] = ()


class Verdict(Record):
    """The outcome of `verify`: whether the evidence holds, its problems, and how much was checked."""

    ok: bool
    problems: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    not_checkable: tuple[str, ...] = ()
    run: str | None = None
    bundle: Digest | None = None
    scripted: bool | None = None
    objects: int = 0
    episodes: int = 0
    judgments: int = 0
    pending: int = 0
    stopped_at_look: int | None = added(None)
    # Command checks that were run again.
    rechecked: int = 0
    # Calls of CLIs that keep a trace, and those of them that agree with it and with the gateway.
    traced_calls: int = 0
    bound_calls: int = 0
    # Episodes whose sealed scores could not be computed again. `episodes` does not count them.
    episodes_on_trust: int = 0
    # For a published bundle: its original, and whether deriving it again from that gave the same digest.
    published_from: Digest | None = None
    derived: bool | None = None
    abilities: Abilities | None = None
    attested: Attested | None = None


class Contradiction(NamedTuple):
    """Two things that a bundle records, which cannot both be true."""

    text: str
    # What must have happened if the run is honest. None if no honest run records this.
    excuse: str | None = None


class Findings:
    """Collects problems, warnings and what could not be checked."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.not_checkable: list[str] = []

    def add(self, later: "Findings") -> None:
        self.problems += later.problems
        self.warnings += later.warnings
        self.not_checkable += later.not_checkable

    @contextmanager
    def about(self, subject: str) -> Iterator[None]:
        """Note a failure and go on, so that one problem does not hide the next."""
        try:
            yield
        except EvidenceError as error:
            message = str(error)
            self.problems.append(message if message.startswith(subject) else f"{subject}: {message}")
