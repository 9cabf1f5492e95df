"""The commands that copy a bundle between stores."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.cli.guide import Next
from sealrun.errors import InputError

if TYPE_CHECKING:
    from rich.text import Text

    from sealrun.evidence.catalog import Catalog
    from sealrun.evidence.run_evidence import Evidence
    from sealrun.publish.transfer import Progress, Transfer

Url = Annotated[str, typer.Argument(metavar="URL", help="The other store: a folder or s3://bucket/prefix.")]
Repair = Annotated[bool, typer.Option("--repair", help="Add a good copy of each object that is damaged.")]


def push(
    ref: options.Ref,
    url: Url,
    repair: Repair = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Copy a bundle to another store. Only what is missing is sent."""
    from sealrun.cli.setup import open_catalog, open_evidence

    target = open_catalog(_checked(url))
    return ["verify", _transfer(open_evidence(ref, store), target, repair, as_json), "--store", url]


def pull(
    ref: options.Ref,
    url: Url,
    repair: Repair = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Copy a bundle from another store, and check every byte of it."""
    from sealrun.cli.setup import open_catalog, open_evidence

    return ["verify", _transfer(open_evidence(ref, _checked(url)), open_catalog(store), repair, as_json)]


def _checked(url: str) -> str:
    if not url:
        raise InputError("URL is empty. Name the other store: a folder or s3://bucket/prefix.")
    return url


def _transfer(source: "Evidence", target: "Catalog", repair: bool, as_json: bool) -> str:
    """Returns the bundle's digest."""
    from sealrun.cli.output import emit, say
    from sealrun.publish.transfer import transfer
    from sealrun.store.backends.s3 import S3Backend

    with _progress() as progress:
        done = transfer(source, target, progress, repair)
    if isinstance(target.backend, S3Backend):
        done = done.model_copy(update={"versions": target.backend.versions})
    for warning in done.warnings:
        say(f"warning: {warning}", "yellow")
    emit(done, as_json, _show)
    return done.bundle


@contextmanager
def _progress() -> Iterator["Progress"]:
    """A bar for each stage on a terminal, and a line for each quarter of it in a log."""
    from rich import filesize
    from rich.progress import Progress, TaskID

    from sealrun.cli.output import err, say

    tasks: dict[str, TaskID] = {}
    quarters: dict[str, int] = {}
    bars = Progress(console=err, transient=True)

    def draw(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], completed=done)

    def log(stage: str, done: int, total: int) -> None:
        if (quarter := 4 * done // max(total, 1)) > quarters.get(stage, 0):
            quarters[stage] = quarter
            say(f"{stage}: {filesize.decimal(done)} of {filesize.decimal(total)}")

    if err.is_interactive:
        with bars:
            yield draw
    else:
        yield log


def _show(done: "Transfer") -> Iterator["Text"]:
    from rich import filesize

    from sealrun.report.terminal.drawing import plain

    yield plain(
        f"Copied {done.copied:,} of {done.objects:,} objects ({filesize.decimal(done.copied_bytes)}) "
        f"to {done.target}, and checked them all."
    )
    yield from (plain(f"Repaired {digest}") for digest in done.repaired)
    yield plain(f"Bundle {done.bundle}" + (f" of run {done.run}" if done.run_resolves else ""))
