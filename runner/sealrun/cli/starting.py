"""The commands that help to write a study."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sealrun.errors import InputError


def _templates() -> list[str]:
    from sealrun.importers.templates import find_templates

    return sorted(find_templates())


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    template: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            autocompletion=_templates,
            help="quickstart (the default), retention or memory-pilot.",
        ),
    ] = None,
    treatment: Annotated[
        list[Path] | None,
        typer.Option(
            "--with",
            metavar="PATH",
            help="An AGENTS.md or a skill's folder, to study a repository with and without.",
        ),
    ] = None,
    repo: Annotated[Path | None, typer.Option(help="That repository. Default: the one you are in.")] = None,
    prompt: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A task. May be repeated.")] = None,
    prompts: Annotated[
        Path | None,
        typer.Option(help="A text file with a task on each line, or a folder with one in each file."),
    ] = None,
    check: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMAND", help="Judges every task: exit 0 passes. Default: a blind review."),
    ] = None,
    cli: Annotated[
        str | None,
        typer.Option(help="codex or claude-code. Default: the one that goes with --model or --with."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="Use this live model. Default: a scripted one.")] = None,
) -> None:
    """Write a study that runs as it is: a template, or your repository with and without one file or skill."""
    from sealrun.cli.output import say
    from sealrun.importers.new_study import new_study
    from sealrun.importers.own_repository.prompts import read_prompts
    from sealrun.importers.own_repository.study import Request, write_own_study
    from sealrun.importers.templates import write_template

    if treatment is None and any((repo, prompt, prompts, check, cli, model)):
        raise InputError("Name what to study, as in `--with AGENTS.md` or `--with .claude/skills/NAME`.")
    if treatment is not None and template is not None:
        raise InputError("--with studies your repository, and --template copies a ready study. Give one.")
    if treatment is not None and len(treatment) > 1:
        raise InputError(
            "--with takes one file or skill. Start with one, and add arms or files in study.yaml."
        )
    with new_study(folder) as draft:
        if treatment is None:
            notes = write_template(template or "quickstart", draft)
        else:
            tasks = read_prompts(prompt or [], prompts)
            notes = write_own_study(
                Request(folder, treatment[0], repo, tasks, check or [], cli, model), draft
            )
    for note in notes:
        say(note)


def schema() -> None:
    """Print the JSON Schema of study.yaml, for editors. `init` writes it beside each new study."""
    from sealrun.study.manifest.schema import manifest_schema

    print(json.dumps(manifest_schema(), indent=1))
