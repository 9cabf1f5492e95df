"""A run's results with all that is derived on reading. It is what `show` prints and reports are made from."""

from sealrun.evidence.reading import Evidence
from sealrun.judging.proceedings import Reviewed, reviews
from sealrun.scoring.document import Results
from sealrun.scoring.results import results
from sealrun.study.amendments import Amendment, amendment


class Presented(Results):
    # Oldest first. None of them changes a score above.
    reviews: tuple[Reviewed, ...]
    amends: Amendment | None = None


def present(evidence: Evidence) -> Presented:
    return present_results(results(evidence), evidence)


def present_results(document: Results, evidence: Evidence | None) -> Presented:
    return Presented(
        **dict(document),
        reviews=reviews(evidence) if evidence else (),
        amends=amendment(evidence.study) if evidence else None,
    )
