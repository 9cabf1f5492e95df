"""The entry point: the list of commands, and the one place where a failure becomes an exit code."""

import atexit
import gc
import sys
from typing import Annotated, NoReturn

import typer

from sealrun.cli import (
    cleaning,
    demonstrating,
    diagnosing,
    exporting,
    freezing,
    importing,
    inspecting,
    merging,
    publishing,
    reading,
    replaying,
    reporting,
    rerunning,
    reviewing,
    running,
    starting,
    transferring,
    trying,
    verifying,
)
from sealrun.cli.guide import example_of, register
from sealrun.errors import NotReadyError, SealrunError

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_imports = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Make a study from another tool's files.",
    epilog=example_of("harbor"),
)

for command in (
    demonstrating.demo,
    starting.init,
    starting.schema,
    diagnosing.doctor,
    running.plan,
    trying.validate,
    trying.trial,
    freezing.freeze,
    running.run,
    running.resume,
    running.retry,
    running.abandon,
    merging.merge,
    reading.list_,
    reading.show,
    reporting.report,
    reading.cat,
    reading.checkout,
    inspecting.diff,
    inspecting.writes,
    inspecting.events,
    inspecting.transcript,
    inspecting.compare,
    rerunning.rerun,
    reviewing.review,
    reviewing.audit,
    freezing.sign,
    verifying.verify,
    replaying.replay,
    publishing.publish,
    exporting.export,
    transferring.push,
    transferring.pull,
    cleaning.clean,
):
    register(app, command)
register(_imports, importing.harbor)
register(_imports, importing.history)
app.add_typer(_imports, name="import")


def _print_version(asked: bool) -> None:
    if asked:
        from sealrun.base.bundled import this_build

        print(f"sealrun {this_build().version} (source {this_build().source})")
        raise typer.Exit


@app.callback(epilog="New here? Start with: sealrun demo")
def sealrun(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Does this AGENTS.md, skill or memory make my agent better? Evidence that a stranger can check."""


def main() -> None:
    # Spares the interpreter its last collections, which walk everything that was imported.
    atexit.register(gc.freeze)
    try:
        app(prog_name="sealrun")
    except SealrunError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(
            f"{error}. Check that the path can be used and that its disk has room.", NotReadyError.exit_code
        )


def _fail(message: str, code: int) -> NoReturn:
    from sealrun.cli.output import say

    say(message, "red")
    sys.exit(code)
