"""The flag that turns a study's decision rule into an exit code."""

from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.errors import InputError

if TYPE_CHECKING:
    from sealrun.analysis.records import Decision
    from sealrun.scoring.document import Results
    from sealrun.study.manifest.root import Manifest

NOT_MET = 5

RequireDecision = Annotated[
    bool, typer.Option("--require-decision", help="Exit 5 unless the study's decision rule is met.")
]


def require_rule(manifest: "Manifest", can_have_reviews: bool) -> None:
    """To be called before any work."""
    rule = manifest.analysis.decision
    if rule is None:
        raise InputError(
            "--require-decision needs a rule that is frozen with the study, and this study has none. "
            "Add one before the run, as in `analysis: {decision: {min_gain: 0}}`, or leave the flag out."
        )
    judged = [name for name in (manifest.analysis.primary, *rule.guards) if name.startswith("review:")]
    if judged and not can_have_reviews:
        raise InputError(
            f"The decision rule needs `{judged[0]}`, which a run alone does not give. Leave the flag out, "
            "run `sealrun review`, and then use: sealrun show latest --require-decision"
        )


def require_met(decision: "Decision | None") -> None:
    from sealrun.cli.output import say

    if decision is None or not decision.met:
        say(" ".join(["The decision rule is not met.", *(decision.reasons if decision else ())]))
        raise typer.Exit(NOT_MET)


def require_met_by(sealed: "Results", store: str | None) -> None:
    from sealrun.cli.setup import open_catalog
    from sealrun.report.content.presented import present_results

    require_met(present_results(sealed, open_catalog(store).find(sealed.bundle or sealed.run)).decision)
