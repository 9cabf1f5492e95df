"""The commands that check a bundle or a study's tasks, and those that have a run judged."""

import signal
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sealrun import api
from sealrun.base.wording import command_line
from sealrun.cli import options
from sealrun.cli.guide import Group, Next
from sealrun.cli.options import consent_of, context_of
from sealrun.cli.output import emit, say
from sealrun.errors import PAUSED, InputError, NotReadyError

group = Group("Check")

With = Annotated[Path | None, typer.Option("--with", help="A file of rubrics or reviewers to use instead.")]
Close = Annotated[bool, typer.Option("--close", help="Seal what is there, and ask no more.")]


class By(StrEnum):
    """Who judges: a person on a sheet, or a model."""

    person = "person"
    model = "model"


@group.guided("verify their-study.zip --signers allowed_signers", "report {ref} -o report.html")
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
    from sealrun.report.terminal.verification import show_verdict

    context = context_of(store)
    verdict = api.checks.verify(context, ref, strict, signers, roots)
    if original and verdict.ok:
        verdict = api.checks.derive_again(context, verdict, ref, original)
    if recheck and verdict.ok:
        verdict = api.checks.recheck(context, verdict, ref, trust)
    emit(verdict, as_json, show_verdict)
    if kept:
        say(f"Kept in the run's lineage as the diagnostic {api.checks.keep(context, verdict)}.")
    if not verdict.ok:
        raise typer.Exit(1)


@group.guided("replay their-study.zip --trust", "report {ref} -o report.html")
def replay(
    ref: options.Ref,
    jobs: options.Jobs = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Run the real actors again on the recorded exchanges, and compare. Needs no key and no provider."""
    from sealrun.cli.views.replay import show_replay

    context = context_of(store)
    evidence = context.evidence(ref)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        found = api.checks.replay(context, evidence, jobs, trust)
    except KeyboardInterrupt:
        say("The replay was stopped. It changed nothing, and can be started again.")
        raise typer.Exit(PAUSED) from None
    emit(found, as_json, show_replay)
    if not found.ok:
        raise typer.Exit(1)


@group.guided("validate my-study --arm guided", "trial {study}")
def validate(
    study: options.Study,
    arm: Annotated[str | None, typer.Option(help="Whose workspaces to use. Default: the baseline.")] = None,
    leave_out: Annotated[
        bool, typer.Option("--leave-out", help="Write each broken task into the manifest's `leave_out`.")
    ] = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Show that each task's checks pass with its reference solution and fail without it. Asks no model."""
    from sealrun.cli.views.runs import show_validation

    context = context_of(store)
    operation = api.freezes.validate_leaving_out if leave_out else api.freezes.validate
    found = operation(context, api.plans.load(context, study), arm, jobs)
    emit(found, as_json, show_validation)
    if not found.ok:
        raise typer.Exit(1)


@group.guided("review latest")
def review(
    ref: options.Ref,
    added: With = None,
    export: Annotated[
        Path | None, typer.Option(help="Write the packets and a sheet into this folder.")
    ] = None,
    sheet: Annotated[Path | None, typer.Option("--import", help="A filled sheet, as CSV.")] = None,
    reviewer: Annotated[str | None, typer.Option(help="A name for whoever filled the sheet.")] = None,
    by: Annotated[By | None, typer.Option(help="Whether a person or a model filled it.")] = None,
    keep_open: Annotated[bool, typer.Option("--keep-open", help="More sheets are to come.")] = False,
    close: Close = False,
    trust: options.Trust = False,
    send_key: options.SendKey = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Have a sealed run judged blind, by models or outside reviewers, and seal that as a child bundle."""
    if not (sheet is None) == (reviewer is None) == (by is None):
        raise InputError("--import, --reviewer and --by go together. Give all three.")
    filled = api.reviews.Sheet(sheet, reviewer, by.value) if sheet and reviewer and by else None
    consent = consent_of(trust, send_key)
    request = api.reviews.Request("review", added, export, filled, keep_open, close, consent)
    return _judge(ref, request, as_json, store, key)


@group.guided("audit latest")
def audit(
    ref: options.Ref,
    added: With = None,
    close: Close = False,
    trust: options.Trust = False,
    send_key: options.SendKey = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Audit what a sealed run's actors did, unblinded, and seal that as a child bundle."""
    request = api.reviews.Request("audit", added, close=close, consent=consent_of(trust, send_key))
    return _judge(ref, request, as_json, store, key)


def _judge(
    ref: str, request: "api.reviews.Request", as_json: bool, store: str | None, key: Path | None
) -> Next:
    from sealrun.report.terminal.results import show_last_review

    context = context_of(store)
    signing = api.sharing.Signing(context, key)
    ended = api.reviews.judge(context, ref, request)
    if ended.bundle or as_json:
        emit(api.results.show(context.evidence(ended.bundle or ended.run)), as_json, show_last_review)
    signing.sign(ended.bundle)
    again = [request.kind, ended.run, *(["--sign", str(key)] if key else [])]
    if ended.pause:
        go_on = command_line(*again, store=store)
        say(f"The {request.kind} is paused: {ended.pause}\nContinue it with: {go_on}", "yellow")
        say("Or add --close to seal it as it is.")
        raise typer.Exit(PAUSED)
    if ended.empty:
        raise NotReadyError(
            f"The {request.kind} is sealed, but it judged nothing: {ended.empty.rstrip('.')}. Mend that, "
            "and run it again. With --with it can have other reviewers, or a higher `max_tokens`."
        )
    if ended.bundle is None and request.sheet:
        say("The review is open. Import any other sheets, and then seal it.")
        return again
    if ended.bundle is None:
        say("The review is open.")
        return [*again, "--import", "SHEET", "--reviewer", "NAME", "--by", "person"]
    return ["report", ended.run, "-o", "report.html"]
