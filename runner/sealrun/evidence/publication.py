"""The public record of a published bundle. Nothing in it can confirm a guess at what was removed."""

from typing import Literal

from sealrun.base.records import Digest, Record

Kind = Literal[
    "reasoning",
    "credential",
    "identity",
    "host-path",
    "quota",
    "vendor-prompt",
    "pattern",
    "private-input",
    "git-pack",
]


class Removal(Record):
    """The kinds of text that were removed from one object."""

    # The published object, or for what was in a receipt or a header, the published journal entry.
    object: Digest
    role: str
    kinds: tuple[Kind, ...]


class Publication(Record):
    """What a published bundle says about how it differs from its original."""

    format: Literal[1] = 1
    removals: tuple[Removal, ...] = ()
    # The study's own words that a rule would have removed. A replay spares them too.
    spared: tuple[str, ...] = ()
    # A salted commitment to the user's patterns, which would give away what they match.
    recipe: Digest
    # For each bundle that a review judged, the published entries at which its chains ended.
    judged: dict[Digest, dict[str, Digest]] = {}
    # Reviews and audits that were left out, because their packets show private inputs.
    reviews_withheld: int = 0
