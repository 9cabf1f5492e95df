"""The command that writes a run's report. It needs no Docker, network or key."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.cli.guide import Next
from sealrun.errors import InputError

if TYPE_CHECKING:
    from sealrun.evidence.run_evidence import Evidence


class Format(StrEnum):
    html = "html"
    md = "md"
    csv = "csv"
    atif = "atif"
    charts = "charts"


_FOLDERS = (Format.atif, Format.charts)
_BY_SUFFIX = {".md": Format.md, ".markdown": Format.md, ".csv": Format.csv}
# HTML under one of these names is never what was meant.
_OTHER_SUFFIXES = (".png", ".svg", ".json", ".pdf", ".xlsx", ".zip", ".yaml")


def report(
    ref: options.Ref,
    output: Annotated[
        str,
        typer.Option(
            "-o", "--output", metavar="PATH", help="A file, `-` for stdout, or for atif and charts a folder."
        ),
    ],
    chosen: Annotated[
        Format | None, typer.Option("--format", help="Default: by the suffix of PATH, else html.")
    ] = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Write a run's report, open or sealed. Its results are computed from the evidence each time."""
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import open_evidence
    from sealrun.report.content.presented import present_results
    from sealrun.report.content.text import counted
    from sealrun.report.files import formats
    from sealrun.report.files.targets import check_target
    from sealrun.report.terminal.drawing import plain
    from sealrun.scoring.results import results
    from sealrun.verify.sealed import disagreements

    kind, target = _format(chosen, output, as_json), Path(output)
    if output != "-":
        check_target(target, kind in _FOLDERS, _source(ref, store))
    evidence = open_evidence(ref, store)
    computed = results(evidence)
    warnings = []
    if found := disagreements(evidence, computed):
        warnings.append(
            f"the sealed results disagree with the evidence in {counted(len(found), 'place')} ({found[0]}). "
            f"The report shows what the evidence gives. `sealrun verify {ref}` lists every problem."
        )
        say(f"warning: {warnings[0]}", "yellow")
    document = present_results(computed, evidence)
    if output == "-":
        sys.stdout.buffer.write(formats.render_text(evidence, document, kind))
        sys.stdout.buffer.flush()
        return _after(ref, evidence)
    done = (formats.write_folder if kind in _FOLDERS else formats.write_file)(
        evidence, document, kind, target
    )
    for warning in done.warnings:
        say(f"warning: {warning}", "yellow")
    line = f"Wrote {done.path}: {counted(len(done.files), 'file')}, {done.size:,} bytes."
    emit(done.model_copy(update={"warnings": (*warnings, *done.warnings)}), as_json, lambda _: [plain(line)])
    return _after(ref, evidence)


def _after(ref: str, evidence: "Evidence") -> Next:
    from sealrun.evidence.exports import names_export

    if evidence.bundle is None:
        return ["resume", evidence.run.id]
    if names_export(ref) or evidence.bundle.published:
        return ["replay", ref]
    return ["publish", ref, "-o", f"{evidence.run.study}.zip"]


def _format(chosen: Format | None, output: str, as_json: bool) -> Format:
    suffix = Path(output).suffix.lower()
    kind = chosen or _BY_SUFFIX.get(suffix, Format.html)
    if not output:
        raise InputError("-o is empty. Name a path, or `-` for stdout.")
    if output == "-" and kind in _FOLDERS:
        raise InputError(f"--format {kind} writes several files. Name a folder with -o.")
    if output == "-" and as_json:
        raise InputError("`-o -` and --json both want stdout. Name a file with -o, or leave --json out.")
    if output.endswith("/") and kind not in _FOLDERS:
        raise InputError(
            f"{output} names a folder, and {kind} is one file. Name a file, or another --format."
        )
    if chosen is None and suffix in _OTHER_SUFFIXES:
        raise InputError(
            f"No report is a {suffix} file. Name a .html, .md or .csv file, "
            "or a folder with --format charts (SVG and PNG) or --format atif (JSON)."
        )
    return kind


def _source(ref: str, store: str | None) -> Path | None:
    """The export or the store's folder that the evidence is read from."""
    from sealrun.base.settings import read_settings
    from sealrun.evidence.exports import names_export

    if names_export(ref):
        return Path(ref)
    location = read_settings(store).store
    return None if "://" in location else Path(location).expanduser()
