"""The public record of a published bundle. Nothing in it can confirm a guess at what was removed."""

from typing import Literal

from sealrun.base.records import Digest, Record, added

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
    "unclaimed",
    "archive",
    "unsearched",
]
# Why an object could not be searched. With `media` it is published all the same, and else it is withheld.
Obstacle = Literal["media", "format", "encrypted", "damaged", "size", "encoding"]


class Removal(Record):
    """The kinds of text that were removed from one object."""

    # The published object, or for what was in a receipt or a header, the published journal entry.
    object: Digest
    role: str
    kinds: tuple[Kind, ...]


class Unsearched(Record):
    """An object whose content no rule could read."""

    object: Digest
    role: str
    obstacle: Obstacle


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
    # The version of the rules that it was made by.
    redaction: Literal[1, 2] = added(1)
    unsearched: tuple[Unsearched, ...] = added(())
    # The frozen inputs in which the rules found a credential. They are published as they are.
    exposed: tuple[str, ...] = added(())
