"""What each command tells a newcomer: an example in its --help, and at its end the likely next command."""

import re
import shlex
from collections.abc import Callable, Mapping
from functools import wraps
from typing import NamedTuple

import typer

# The words after `sealrun`. A command returns them if what comes next depends on how it ended.
Next = list[str]


class Guide(NamedTuple):
    example: str
    # The usual next command, with this one's parameters in braces. None if it always returns its own.
    then: str | None = None


GUIDES = {
    "demo": Guide("demo"),
    "init": Guide(
        'init ../my-study --with AGENTS.md --prompt "Fix the date parser." --check "sh test.sh"',
        "plan {folder}",
    ),
    "schema": Guide("schema > my-study/study.schema.json", "plan STUDY"),
    "doctor": Guide("doctor my-study", "demo"),
    "plan": Guide("plan my-study"),
    "validate": Guide("validate my-study --arm guided", "trial {study}"),
    "trial": Guide("trial my-study --blocks 2", "run {study}"),
    "freeze": Guide("freeze my-study --sign ~/.ssh/id_ed25519"),
    "run": Guide("run my-study --jobs 4"),
    "resume": Guide("resume latest"),
    "retry": Guide('retry latest --reason "The provider was down."'),
    "abandon": Guide('abandon latest --reason "The budget is spent."'),
    "merge": Guide("merge shard-1 shard-2 --store merged"),
    "list": Guide("list --store s3://my-bucket/studies"),
    "show": Guide("show latest"),
    "report": Guide("report latest -o report.html"),
    "cat": Guide("cat latest sha256:HEX > stdout.txt", "show {ref} --json"),
    "checkout": Guide("checkout latest sha256:HEX workspace", "writes {ref}"),
    "diff": Guide("diff latest sha256:BEFORE sha256:AFTER", "checkout {ref} {after} DIR"),
    "writes": Guide("writes latest --path 'notes/*'", "transcript {ref} EPISODE"),
    "events": Guide("events latest default/guided/1/tax", "writes {ref}"),
    "transcript": Guide("transcript latest default/guided/1/tax", "events {ref} {episode}"),
    "compare": Guide("compare their-study.zip latest", "report {second} -o report.html"),
    "rerun": Guide("rerun their-study.zip --base-url https://api.openai.com/v1 --key-env OPENAI_API_KEY"),
    "review": Guide("review latest"),
    "audit": Guide("audit latest"),
    "sign": Guide("sign latest --key ~/.ssh/id_ed25519", "verify {ref} --signers allowed_signers"),
    "verify": Guide("verify their-study.zip --signers allowed_signers", "report {ref} -o report.html"),
    "replay": Guide("replay their-study.zip --trust", "report {ref} -o report.html"),
    "publish": Guide("publish latest --pattern 'ACME-[0-9]+' -o my-study.zip"),
    "export": Guide("export latest -o my-study.zip", "verify {target}"),
    "push": Guide("push latest s3://my-bucket/studies"),
    "pull": Guide("pull latest s3://their-bucket/studies"),
    "clean": Guide("clean --dry-run", "list"),
    "harbor": Guide("import harbor path/to/tasks my-study", "validate {folder}"),
    "history": Guide("import history chats.jsonl my-study --sample 9"),
}


def register(app: typer.Typer, command: Callable[..., Next | None]) -> None:
    name = command.__name__.rstrip("_")
    guide = GUIDES[name]

    @wraps(command)
    def guided(**parameters: object) -> None:
        from sealrun.cli.output import say

        if words := command(**parameters) or _filled(guide.then or "", parameters):
            store = parameters.get("store") if "--store" not in words else None
            say(f"Next: {command_line(*words, store=str(store or ''))}", "cyan")

    # Named outright, the summary is wrapped and not cut.
    summary = re.split(r"(?<=\.)\s", command.__doc__ or "")[0]
    app.command(name, short_help=summary, epilog=example_of(name))(guided)


def example_of(name: str) -> str:
    # The \b keeps it on one line.
    return f"\b\nExample:\n  sealrun {GUIDES[name].example}"


def command_line(*words: str, store: str | None = None) -> str:
    """Ready to paste into a shell."""
    return shlex.join(["sealrun", *words, *(["--store", store] if store else [])])


def _filled(template: str, parameters: Mapping[str, object]) -> Next:
    return [word.format_map(parameters) for word in template.split()]
