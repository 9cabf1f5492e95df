"""The commands that judge a sealed run. Neither needs Docker."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.cli.freezing import sign_with, signer_of
from sealrun.cli.options import consent_of
from sealrun.errors import InputError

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
) -> None:
    """Have a sealed run judged blind, by models or outside reviewers, and seal that as a child bundle."""
    from sealrun.review.operations import Request, Sheet

    if not (sheet is None) == (reviewer is None) == (by is None):
        raise InputError("--import, --reviewer and --by go together. Give all three.")
    filled = Sheet(sheet, reviewer, "person" if by == By.person else "model") if sheet and reviewer else None
    _judge(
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
) -> None:
    """Audit what a sealed run's actors did, unblinded, and seal that as a child bundle."""
    from sealrun.review.operations import Request

    _judge(
        ref, Request("audit", added, close=close, consent=consent_of(trust, send_key)), as_json, store, key
    )


def _judge(ref: str, request: "Request", as_json: bool, store: str | None, key: Path | None) -> None:
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import open_catalog, read_settings
    from sealrun.report.presented import present
    from sealrun.report.terminal import show_last_review
    from sealrun.review import operations
    from sealrun.supervisor.scratch import Scratch

    catalog, signer = open_catalog(store), signer_of(key)
    ended = operations.review(catalog, Scratch(read_settings(store).scratch), ref, request, say)
    if ended.bundle or as_json:
        emit(present(catalog.find(ended.bundle or ended.run)), as_json, show_last_review)
    sign_with(signer, store, bundle=ended.bundle)
    again = shlex.join(["sealrun", request.kind, ended.run, *(["--store", store] if store else [])])
    again += f" --sign {shlex.quote(str(key))}" if key else ""
    if ended.pause:
        say(f"The {request.kind} is paused: {ended.pause}\nContinue it with: {again}", "yellow")
        say("Or add --close to seal it as it is.")
        raise typer.Exit(4)
    if ended.bundle is None:
        say(f"The review is open. Next: {again} --import SHEET --reviewer NAME --by person")
