"""The command that writes a new study."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from sealrun.errors import InputError


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    template: Annotated[str, typer.Option(help="quickstart, retention or memory-pilot.")] = "quickstart",
) -> None:
    """Write a study that runs as it is, with no key, on a scripted model."""
    from sealrun import bundled
    from sealrun.cli.output import say
    from sealrun.study.problems import suggest

    templates = {path.parent.name: path.parent for path in bundled.folder("manifests").glob("*/study.yaml")}
    if template not in templates:
        raise InputError(f"There is no template {template}. {suggest(template, sorted(templates))}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Name a new or empty folder.")
    # File by file, since an installation may be read-only and its modes must not come along.
    for source in sorted(templates[template].rglob("*")):
        path = source.relative_to(templates[template])
        if source.is_file() and "__pycache__" not in path.parts:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / path)
    say(f"Wrote the {template} study. Its model is scripted; study.yaml says how to use a live one.")
    say(f"Next: {shlex.join(['sealrun', 'run', str(folder)])}")
