"""The commands that lead to a first study."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sealrun import api
from sealrun.cli import options
from sealrun.cli.guide import Group, Next
from sealrun.cli.imports.commands import imports
from sealrun.cli.options import context_of
from sealrun.cli.output import console, emit, emit_results, say
from sealrun.cli.session import Session
from sealrun.errors import InputError, NoEngineError

group = Group("Start")


@group.guided("demo")
def demo(jobs: options.Jobs = None, as_json: options.Json = False, store: options.Store = None) -> Next:
    """Run a bundled study on the real Codex CLI with a scripted model; review, audit and verify it.

    With no container engine it runs nothing, and verifies and shows a bundle that comes with sealrun.
    """
    from sealrun.base.bundled import reference_bundle
    from sealrun.base.wording import counted
    from sealrun.report.terminal.verification import show_verdict

    context, has_run = context_of(store), True
    try:
        api.demo.require_engine()
    except NoEngineError as error:
        say(f"{error}\nUntil then, here is the auditor's half, which needs no engine.", "yellow")
        ref, has_run = str(reference_bundle()), False
    else:
        ref = Session(context, as_json, is_quiet=True, lists_episodes=False).do(api.demo.run, jobs).run
        api.demo.judge(context, ref)
    evidence = context.evidence(ref)
    verdict = api.checks.verify_evidence(evidence)
    if not verdict.ok:
        for line in show_verdict(verdict):
            console(True).print(line, soft_wrap=True)
        raise typer.Exit(1)
    in_part = " in part" * bool(verdict.not_checkable)
    say(f"Verified{in_part}: {counted(verdict.episodes, 'episode')} scored again from raw bytes.\n", "green")
    emit_results(api.results.show(evidence), as_json)
    if not has_run:
        say("Nothing was run. These results are of a bundle that comes with sealrun.", "bold yellow")
    return ["report", ref, "-o", "report.html"]


@group.guided(
    'init ../my-study --with AGENTS.md --prompt "Fix the date parser." --check "sh test.sh"', "plan {folder}"
)
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    template: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            autocompletion=lambda: sorted(api.studies.find_templates()),
            help="quickstart (the default), retention, memory-pilot or memory-tools.",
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
        typer.Option(help="Such as codex or claude-code. Default: the one that goes with --model or --with."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="Use this live model. Default: a scripted one.")] = None,
) -> None:
    """Write a study that runs as it is: a template, or your repository with and without one file or skill."""
    if treatment is None and any((repo, prompt, prompts, check, cli, model)):
        raise InputError("Name what to study, as in `--with AGENTS.md` or `--with .claude/skills/NAME`.")
    if treatment is not None and template is not None:
        raise InputError("--with studies your repository, and --template copies a ready study. Give one.")
    if treatment is not None and len(treatment) > 1:
        raise InputError(
            "--with takes one file or skill. Start with one, and add arms or files in study.yaml."
        )
    if treatment is None:
        notes = api.studies.from_template(folder, template or "quickstart")
    else:
        request = api.studies.Request(
            folder, treatment[0], repo, prompt or [], prompts, check or [], cli, model
        )
        notes = api.studies.from_repository(request)
    for note in notes:
        say(note)


@group.guided("plan my-study")
def plan(study: options.Study, as_json: options.Json = False, store: options.Store = None) -> Next:
    """Validate a study, and show its schedule and the most calls that it can make. Needs no Docker."""
    from sealrun.report.terminal.plan import show_plan

    loaded = api.plans.load(context_of(store), study)
    emit(api.plans.plan(loaded), as_json, show_plan)
    has_commands = any(check.run for task in loaded.manifest.tasks for check in task.checks)
    return ["validate" if has_commands else "run", str(study)]


@group.guided("schema > my-study/study.schema.json", "plan STUDY")
def schema() -> None:
    """Print the JSON Schema of study.yaml, for editors. `init` writes it beside each new study."""
    print(json.dumps(api.studies.schema(), indent=1))


group.add_typer(imports, name="import", rich_help_panel=group.title)
