"""The two roots of a run's evidence: its record, which opens it, and its bundle, which seals it."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, StringConstraints

from sealrun.base.records import Digest, Record, added, hex_of
from sealrun.evidence.reuse import Reuse
from sealrun.study.manifest.values import Name

RunId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}-[1-9][0-9]*$")]


def run_id(freeze: Digest, ordinal: int) -> RunId:
    """The id of a freeze's Nth run."""
    return f"{hex_of(freeze)[:12]}-{ordinal}"


class Run(Record):
    """The record that opens a run. Each of the run's journals starts from its digest."""

    format: Literal[1] = 1
    id: RunId
    study: Name
    freeze: Digest
    ordinal: int
    created: AwareDatetime
    # The runs of the same inputs that the store held when this one was claimed.
    earlier: tuple[RunId, ...] = ()
    # The study's trials so far, whatever their inputs: they are what its author has already seen.
    earlier_trials: tuple[RunId, ...] = ()
    # For a replication, the bundle whose study it runs.
    replicates: Digest | None = None
    # For a trial, the positions in the schedule of the blocks that it runs, counted from 0.
    trial: Annotated[tuple[int, ...], Field(min_length=1)] | None = None
    reuse: Reuse | None = added(None)


class Bundle(Record):
    """A sealed run. It names the last entry of every journal, so its digest covers all the evidence."""

    format: Literal[1] = 1
    run: Digest
    # The bundle that this one extends.
    parent: Digest | None = None
    # The last entry of each chain's journal, by chain id, and of each start's journal.
    chains: dict[str, Digest]
    starts: tuple[Digest, ...]
    results: Digest
    # The last entry of each review's and audit's journal, oldest first.
    reviews: tuple[Digest, ...] = ()
    # Objects that the evidence names, and that were left out on purpose.
    withheld: tuple[Digest, ...] = ()
    # For a published bundle, the public record of what was removed.
    published: Digest | None = None


class Location(Record):
    """The run and the study whose packs hold a bundle's objects. It is a hint, and proves nothing."""

    run: RunId
    study: Name
