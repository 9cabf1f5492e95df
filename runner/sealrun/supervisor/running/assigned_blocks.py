"""The blocks that one supervisor works on, with their share of the budget."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from sealrun.evidence.shards import Shard
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Block, Chain


class AssignedBlocks(NamedTuple):
    """The whole run, a shard of it or a cluster worker's block, with the most that it may spend."""

    # Null for the whole run.
    name: str | None
    blocks: Sequence[Block]
    # By unit, the most that these blocks may spend, with what they have spent already.
    caps: Mapping[str, float]

    @classmethod
    def whole(cls, study: FrozenStudy) -> Self:
        return cls(None, study.blocks, {unit: cap for unit, cap in study.manifest.budget if cap is not None})

    @classmethod
    def of_shard(cls, study: FrozenStudy, shard: Shard) -> Self:
        """The budget is divided in advance, so shards need not hear from each other."""
        blocks, caps = shard.blocks(study.blocks), cls.whole(study).caps
        return cls(
            f"shard {shard}", blocks, {u: cap * len(blocks) / len(study.blocks) for u, cap in caps.items()}
        )

    @property
    def chains(self) -> list[Chain]:
        return [chain for block in self.blocks for chain in block.chains]
