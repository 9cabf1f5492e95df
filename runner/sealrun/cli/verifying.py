"""The command that checks a bundle."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options

if TYPE_CHECKING:
    from sealrun.verify.findings import Verdict


def verify(
    ref: options.Ref,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on a warning too.")] = False,
    kept: Annotated[bool, typer.Option("--keep", help="Keep an open run's verdict as a diagnostic.")] = False,
    recheck: Annotated[
        bool, typer.Option("--recheck", help="Run the command checks again. Needs Docker.")
    ] = False,
    trust: options.Trust = False,
    signers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="allowed_signers: one of them must have signed it.")
    ] = None,
    roots: Annotated[
        Path | None, typer.Option(metavar="FILE", help="PEM roots: the freeze needs a timestamp under one.")
    ] = None,
    original: Annotated[
        str | None, typer.Option(metavar="REF", help="Derive a published bundle again from this original.")
    ] = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Check a bundle offline: hash every object again, follow every journal, recompute every result."""
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import open_catalog
    from sealrun.evidence.attestations.signatures import Signers
    from sealrun.evidence.attestations.timestamps import Roots
    from sealrun.report.terminal.verification import show_verdict
    from sealrun.verify.bundle import verify as check
    from sealrun.verify.diagnostic import keep

    verdict = check(
        open_catalog(store),
        ref,
        strict,
        Signers(signers) if signers else None,
        Roots(roots) if roots else None,
    )
    if original and verdict.ok:
        verdict = _derived(verdict, ref, original, store)
    if recheck and verdict.ok:
        verdict = _rechecked(verdict, ref, trust, store)
    emit(verdict, as_json, show_verdict)
    if kept:
        say(f"Kept in the run's lineage as the diagnostic {keep(open_catalog(store), verdict)}.")
    if not verdict.ok:
        raise typer.Exit(1)


def _derived(verdict: "Verdict", ref: str, original: str, store: str | None) -> "Verdict":
    from sealrun.cli.output import say
    from sealrun.cli.setup import open_evidence
    from sealrun.publish.publish import with_derivation

    verdict = with_derivation(verdict, open_evidence(ref, store), open_evidence(original, store))
    if verdict.derived:
        say(f"Deriving it again from {verdict.published_from} gives the same digest.")
    return verdict


def _rechecked(verdict: "Verdict", ref: str, trust: bool, store: str | None) -> "Verdict":
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import say
    from sealrun.cli.setup import open_evidence
    from sealrun.replay.recheck import recheck
    from sealrun.supervisor.machine import open_machine

    with open_machine(read_settings(store), say) as machine:
        return recheck(machine, open_evidence(ref, store), verdict, trust)
