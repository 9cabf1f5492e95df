"""The command that replicates a bundle's study."""

from pathlib import Path
from typing import Annotated

import typer

from sealrun.cli import options
from sealrun.cli.guide import Next


def rerun(
    ref: options.Ref,
    base_url: Annotated[str | None, typer.Option(help="Your provider, for every arm.")] = None,
    key_env: Annotated[str | None, typer.Option(help="The variable that holds its key.")] = None,
    added: Annotated[
        Path | None, typer.Option("--with", help="A file with your `providers`, by name.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Ask for this model instead.")] = None,
    jobs: options.Jobs = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Run a bundle's frozen study again, live, with your own provider, as a replication."""
    from sealrun.cli.session import Session
    from sealrun.cli.setup import open_evidence
    from sealrun.replay import rerun as rerunning
    from sealrun.replay.own_providers import own_providers

    original = open_evidence(ref, store)
    providers = own_providers(rerunning.providers_needed(original.study), base_url, key_env, added)
    document = Session(store, as_json).do(
        lambda machine, watcher: rerunning.rerun(machine, original, watcher, providers, model, jobs, trust)
    )
    return ["compare", ref, document.run]
