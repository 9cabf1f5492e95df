"""The arguments and options that several commands share, and what they become for `api`."""

from pathlib import Path
from typing import Annotated

import typer

from sealrun import api
from sealrun.cli.output import log_to_stderr, say

Study = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's folder, or its study.yaml.")]
Ref = Annotated[
    str,
    typer.Argument(
        metavar="REF", help="A run id, a bundle digest, a prefix of either, `latest` or an export."
    ),
]
ObjectDigest = Annotated[
    str, typer.Argument(metavar="DIGEST", help="sha256:<hex>, as `show --json` prints it.")
]
Store = Annotated[
    str | None, typer.Option("--store", help="The store. Default: SEALRUN_STORE, else artifacts/store.")
]
Cli = Annotated[
    str | None, typer.Option(help="Such as codex or claude-code. Default: the one that goes with --model.")
]
Model = Annotated[str | None, typer.Option(help="Use this live model. Default: a scripted one.")]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="The model's provider. Default: that of the CLI's makers.")
]
KeyEnv = Annotated[
    str | None, typer.Option(metavar="NAME", help="The variable that holds the provider's key.")
]
TestCommand = Annotated[
    str | None,
    typer.Option(
        "--check", metavar="COMMAND", help="Runs the tests. {tests} stands for a commit's test files."
    ),
]
Image = Annotated[str | None, typer.Option(help="The image with the project's toolchain.")]
Dockerfile = Annotated[Path | None, typer.Option(help="Build that image from this file.")]
Prepare = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="Installs the dependencies, with the network. '' for none."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", min=1, max=256, help="Chains at a time. Default: schedule.concurrency."),
]
Trust = Annotated[bool, typer.Option("--trust", help="Allow a freeze that was made on another machine.")]
KEY_HELP = "An OpenSSH private key, or the .pub file of a key in your agent."
Sign = Annotated[Path | None, typer.Option("--sign", metavar="KEY", help=f"Sign the result. {KEY_HELP}")]
SendKey = Annotated[
    list[str] | None,
    typer.Option(
        "--send-key", metavar="VARIABLE=URL", help="With --trust, allow this key to go to this provider."
    ),
]
AllowHost = Annotated[
    list[str] | None,
    typer.Option(
        "--allow-host", metavar="ENTRY", help="With --trust, allow this entry of the study's `network`."
    ),
]
RequireDecision = Annotated[
    bool, typer.Option("--require-decision", help="Exit 5 unless the study's decision rule is met.")
]
Verbose = Annotated[
    bool,
    typer.Option("-v", "--verbose", callback=log_to_stderr, help="Log what sealrun is doing, on stderr."),
]


def context_of(store: str | None) -> "api.context.Context":
    return api.context.Context(store, say)


def consent_of(
    trust: bool, send_key: list[str] | None, hosts: list[str] | None = None
) -> "api.context.Consent":
    return api.context.Consent(trust, tuple(send_key or ()), tuple(hosts or ()))
