"""Copies one of the studies that come with sealrun."""

import shutil
from pathlib import Path

from sealrun.base import bundled
from sealrun.errors import InputError
from sealrun.study.reading.problems import suggest


def find_templates() -> dict[str, Path]:
    """The folder of each template, by its name."""
    return {path.parent.name: path.parent for path in bundled.folder("manifests").glob("*/study.yaml")}


def write_template(name: str, draft: Path) -> list[str]:
    """Copy a template into `draft`, and return what the user should know. Raises `InputError` if unknown."""
    templates = find_templates()
    if name not in templates:
        raise InputError(f"There is no template {name}. {suggest(name, sorted(templates))}")
    # File by file, since an installation may be read-only and its modes must not come along.
    for source in sorted(templates[name].rglob("*")):
        path = source.relative_to(templates[name])
        if source.is_file() and "__pycache__" not in path.parts:
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / path)
    return [f"Wrote the {name} study. Its model is scripted; study.yaml says how to use a live one."]
