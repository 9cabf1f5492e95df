"""The commands that judge a sealed run. Neither needs Docker."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.cli.freezing import sign_with, signer_of
from sealrun.cli.guide import Next, command_line
from sealrun.cli.options import consent_of
from sealrun.errors import PAUSED, InputError, NotReadyError

if TYPE_CHECKING:
    from sealrun.review.operations import Request

With = Annotated[Path | None, typer.Option("--with", help="A file of rubrics or reviewers to use instead.")]
Close = Annotated[bool, typer.Option("--close", help="Seal what is there, and ask no more.")]


class By(StrEnum):
    person = "person"
    model = "model"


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
    from sealrun.review.operations import Request, Sheet

    if not (sheet is None) == (reviewer is None) == (by is None):
        raise InputError("--import, --reviewer and --by go together. Give all three.")
    filled = Sheet(sheet, reviewer, "person" if by == By.person else "model") if sheet and reviewer else None
    return _judge(
        ref,
        Request("review", added, export, filled, keep_open, close, consent_of(trust, send_key)),
        as_json,
        store,
        key,
    )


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
    from sealrun.review.operations import Request

    return _judge(
        ref, Request("audit", added, close=close, consent=consent_of(trust, send_key)), as_json, store, key
    )


def _judge(ref: str, request: "Request", as_json: bool, store: str | None, key: Path | None) -> Next:
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import open_catalog
    from sealrun.report.content.presented import present
    from sealrun.report.terminal.results import show_last_review
    from sealrun.review import operations
    from sealrun.supervisor.calls.scratch import Scratch

    catalog, signer = open_catalog(store), signer_of(key)
    ended = operations.review(catalog, Scratch(read_settings(store).scratch), ref, request, say)
    if ended.bundle or as_json:
        emit(present(catalog.find(ended.bundle or ended.run)), as_json, show_last_review)
    sign_with(signer, store, bundle=ended.bundle)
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
