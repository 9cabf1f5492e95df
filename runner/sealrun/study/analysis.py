"""The keys under `analysis` and `amends`: what the author commits to before any result exists."""

from sealrun.records import Digest, Record
from sealrun.study.values import Text


class Analysis(Record):
    # The measure that answers the study's question.
    primary: Text = "passed"
    # True says that no significance will be claimed.
    exploratory: bool = False
    notes: Text | None = None


class Amends(Record):
    freeze: Digest
    reason: Text
