"""Seeded contents that compress about as well as a project's files do."""

import random
import string
from functools import cache
from itertools import accumulate
from pathlib import Path

_PUNCTUATION = [" ", " ", " ", ".", "_", ", ", "(", ")\n    ", " = ", ":\n        ", "\n"]


class Contents:
    def __init__(self, seed: int) -> None:
        self.random = draw = random.Random(seed)
        names = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(3000)]
        phrases = [
            "".join(name + draw.choice(_PUNCTUATION) for name in _zipf(draw, names, draw.randint(1, 5)))
            for _ in range(20_000)
        ]
        # Longer than any compressor's window here, so that a large file does not shrink by repeating it.
        self._text = "".join(_zipf(draw, phrases, 700_000)).encode()

    def text(self, size: int) -> bytes:
        start = self.random.randrange(len(self._text) - size)
        return self._text[start : start + size]

    def write_tree(self, root: Path, files: int, size: int) -> None:
        """Mostly small files, about ten to a folder. One in ten cannot be compressed, like an image."""
        draw, folders = self.random, [root]
        root.mkdir()
        weights = [min(draw.lognormvariate(0, 1.5), 500) for _ in range(files)]
        scale = size / sum(weights)
        for number, weight in enumerate(weights):
            if draw.random() < 0.1:
                folders.append(draw.choice(folders) / f"package_{number}")
                folders[-1].mkdir()
            make = draw.randbytes if draw.random() < 0.1 else self.text
            (folders[-1] / f"module_{number}.py").write_bytes(make(round(weight * scale)))


def _zipf(draw: random.Random, items: list[str], count: int) -> list[str]:
    return draw.choices(items, cum_weights=_cumulative(len(items)), k=count)


@cache
def _cumulative(ranks: int) -> list[float]:
    return list(accumulate(1 / rank for rank in range(1, ranks + 1)))


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
