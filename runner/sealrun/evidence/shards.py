"""How a run's blocks are dealt out to shards."""

import re
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import Field

from sealrun.base.records import Record, decode, encode
from sealrun.errors import InputError
from sealrun.evidence import keys
from sealrun.store.backends.interface import Backend, MissingKeyError
from sealrun.study.frozen.schedule import Block

MOST_SHARDS = 10_000


class Shard(NamedTuple):
    """Part K of N of a run."""

    number: int
    of: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"\s*([0-9]{1,5})\s*/\s*([0-9]{1,5})\s*", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS:
            raise InputError(f"--shard is {text!r}. Give K/N, with K from 1 to N, as in 2/4.")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def blocks(self, schedule: Sequence[Block]) -> Sequence[Block]:
        """Whole blocks, so that paired arms meet the same machine at the same time."""
        return schedule[self.number - 1 :: self.of]


class Split(Record):
    """The number of shards that a run's supervisors have agreed on."""

    shards: Annotated[int, Field(ge=1, le=MOST_SHARDS)]


def split_of(backend: Backend, run: str) -> int | None:
    """Into how many shards the run was split, if it was."""
    try:
        return decode(Split, backend.read(keys.split(run)), keys.split(run)).shards
    except MissingKeyError:
        return None


def agree_on_split(backend: Backend, run: str, shards: int) -> None:
    """Record the number of shards, or raise InputError if the run already has another.

    Shards of different splits would overlap, so the first to arrive decides.
    """
    backend.create(keys.split(run), encode(Split(shards=shards)))
    if (agreed := split_of(backend, run)) != shards:
        raise InputError(
            f"Run {run} is split into {agreed} shards, which one of {shards} would overlap. "
            f"Use --shard K/{agreed}, or finish it whole with `sealrun resume {run}`."
        )


def shards_holding(schedule: Sequence[Block], shards: int, chains: set[str]) -> list[Shard]:
    """The shards that any of these chains belong to."""
    numbers = {
        n % shards + 1 for n, block in enumerate(schedule) if any(c.id in chains for c in block.chains)
    }
    return [Shard(number, shards) for number in sorted(numbers)]
