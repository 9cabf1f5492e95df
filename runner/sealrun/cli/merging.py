"""The command that joins the stores of shards that had no bucket to share."""

from typing import Annotated

import typer

from sealrun.cli import options
from sealrun.cli.freezing import sign_with, signer_of
from sealrun.cli.guide import Next
from sealrun.errors import PAUSED


def merge(
    stores: Annotated[list[str], typer.Argument(metavar="STORE", help="The shards' stores.")],
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Join the runs of shards from their own stores into this one, and seal it. Needs no Docker."""
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import open_catalog
    from sealrun.report.content.presented import present
    from sealrun.report.terminal.results import show_results
    from sealrun.supervisor.distributed import merge as merging

    target, signer = open_catalog(store), signer_of(key)
    document, pause = merging.merge([open_catalog(each) for each in stores], target)
    emit(present(target.find(document.run)), as_json, show_results)
    if pause:
        say(f"Run {document.run} stays open, since {pause}. Run them, and merge their stores too.", "yellow")
        raise typer.Exit(PAUSED)
    sign_with(signer, store, bundle=document.bundle)
    return ["verify", document.run]
