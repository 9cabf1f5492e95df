"""The command that runs a recorded study again, with no provider."""

import signal

import typer

from sealrun.cli import options
from sealrun.errors import PAUSED


def replay(
    ref: options.Ref,
    jobs: options.Jobs = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Run the real actors again on the recorded exchanges, and compare. Needs no key and no provider."""
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import open_evidence
    from sealrun.cli.views.replay import show_replay
    from sealrun.replay.replay import replay as run_again
    from sealrun.supervisor.machine import open_machine

    evidence = open_evidence(ref, store)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with open_machine(read_settings(store), say) as machine:
            found = run_again(machine, evidence, jobs, trust)
    except KeyboardInterrupt:
        say("The replay was stopped. It changed nothing, and can be started again.")
        raise typer.Exit(PAUSED) from None
    emit(found, as_json, show_replay)
    if not found.ok:
        raise typer.Exit(1)
