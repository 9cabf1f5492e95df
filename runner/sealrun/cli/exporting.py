"""The command that writes a bundle out as plain files."""

from pathlib import Path
from typing import Annotated

import typer

from sealrun.cli import options


def export(
    ref: options.Ref,
    target: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="PATH", help="A new folder, or a .zip, .tar or .tar.gz file."),
    ],
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Write a bundle as a self-contained BagIt folder or archive, which every reading command opens."""
    from sealrun.cli.output import emit
    from sealrun.cli.setup import open_evidence
    from sealrun.publish.export import export as write_out
    from sealrun.report.terminal.drawing import plain

    done = write_out(open_evidence(ref, store), target)
    line = f"Exported {done.bundle} to {done.path}: {done.files:,} files, {done.size:,} bytes."
    emit(done, as_json, lambda _: [plain(line)])
