"""What `publish` says that it removed, could not search, and had to leave."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sealrun.evidence.publication import Obstacle, Publication

_OBSTACLES: dict[Obstacle, str] = {
    "media": "Published, but not searched, so look at it yourself (a picture, a PDF or the like)",
    "format": "Withheld, since its format cannot be searched",
    "encrypted": "Withheld, since it is encrypted",
    "damaged": "Withheld, since it is damaged and cannot be searched",
    "size": "Withheld, since it unpacks to too much to search",
    "encoding": "Withheld, since its content encoding cannot be undone",
}
_EXPOSED = "Published as it is, since it is frozen, though it seems to hold a credential"
_NAMED = 10


def publication_lines(publication: Publication) -> Iterator[str]:
    """The counts of what was removed, and then each object that its author should look at."""
    counts = Counter(kind for removal in publication.removals for kind in removal.kinds)
    yield f"Objects changed, by kind: {', '.join(f'{kind} {n:,}' for kind, n in sorted(counts.items()))}."
    for obstacle, words in _OBSTACLES.items():
        yield from _first_few(words, [e.role for e in publication.unsearched if e.obstacle == obstacle])
    # An image's HOME and the output of `prepare` come first, since the author never wrote those.
    made_first = sorted(
        publication.exposed, key=lambda name: not name.startswith(("the prepared HOME", "the output"))
    )
    yield from _first_few(_EXPOSED, made_first)


def _first_few(words: str, names: Sequence[str]) -> Iterator[str]:
    yield from (f"{words}: {ascii(name) if not name.isprintable() else name}." for name in names[:_NAMED])
    if len(names) > _NAMED:
        yield f"And {len(names) - _NAMED:,} more of that kind, which the bundle's `published` object lists."
