"""The versions of the rules that a freeze runs under. A released version is never changed."""

from typing import Literal

from sealrun.base.records import Record, added


class RuleVersions(Record):
    """The versions of the scoring, audit, redaction, analysis and blinding rules.

    The defaults are those of a freeze that names no versions.
    """

    # 2 tells a provider's faults from the actor's by their codes, and seals no sentences.
    scoring: Literal[1, 2] = 1
    audit: Literal[1] = 1
    # 2 has a secret scanner's rules, decodes before it searches, and withholds what nothing claims.
    # A publication names its own version: a new one uses the newest, whatever its freeze says.
    redaction: Literal[1, 2] = 1
    # 2 has a decision rule compare cost, tokens and time as ratios, and fixes when a look stops a run.
    analysis: Literal[1, 2] = added(1)
    # 2 does not take each "with" and "without" for the name of an arm. A review names its own version.
    blinding: Literal[1, 2] = added(1)


FIRST_RULES = RuleVersions()
CURRENT_RULES = RuleVersions(scoring=2, redaction=2, analysis=2, blinding=2)
