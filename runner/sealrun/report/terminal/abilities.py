"""What can be done with a bundle, in the terminal."""

from collections.abc import Iterator

from sealrun.verify.abilities import Abilities

_QUESTIONS = {"verify": "Can be verified", "replay": "Can be replayed", "rerun": "Can be run again"}


def ability_lines(abilities: Abilities) -> Iterator[str]:
    """A line each on whether a bundle can be verified, replayed and run again."""
    for name, ability in abilities:
        yield f"{_QUESTIONS[name]}: {ability.possible} ({'; '.join(ability.reasons)})."
