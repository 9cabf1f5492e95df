"""What a run takes over from an earlier bundle. It is decided before the run, and is part of its record."""

from typing import Annotated, Literal

from pydantic import Field

from sealrun.base.records import Digest, Many, Record

# Why a chain is not reused: the earlier bundle lacks it, has no score for it, or gave it other inputs.
Reason = Literal[
    "new", "errored", "unfinished", "files", "prepared", "commit", "prompt", "checks", "hidden", "actor",
    "cli", "provider", "image", "environment", "limits", "user", "rules", "other",
]  # fmt: skip

# A chain is reused only if each of its episodes has one of these statuses. Which of them never matters.
SCORED = ("passed", "failed", "answered")


class Variant(Record):
    """An arm that was set against the baseline, named by a freeze that has it."""

    freeze: Digest
    arm: str


class Reuse(Record):
    """Which chains come from an earlier bundle, and why the others do not."""

    bundle: Digest
    run: str
    # By chain that is reused, the number of entries in its journal.
    chains: dict[str, Annotated[int, Field(gt=0)]]
    not_reused: dict[str, Annotated[tuple[Reason, ...], Field(min_length=1)]]
    # The different arms that have been tried against this baseline, this run's own included.
    variants: Many[Variant]
    # The architectures that the earlier run's engine ran by emulation.
    emulated: tuple[str, ...] = ()
